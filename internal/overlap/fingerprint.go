// Package overlap finds the test items that a model was trained on. A trained
// model's folder holds a fingerprint of each item that it or its ancestors learnt
// from, so the record goes wherever the model does, and no question's text goes.
package overlap

import (
	"hash/fnv"
	"slices"

	"pathfinder/reasoning"
)

// slots is how many values a word is hashed to: enough to tell two questions
// apart, and so few that each stands for hundreds of words.
const slots = 1024

// fingerprint is an item, less all that a rewording or a shuffle may change.
type fingerprint struct {
	Fixed   uint64   `json:"fixed"`   // its images, and the words that must stay
	Words   []uint16 `json:"words"`   // the question's slots, ascending
	Options []uint32 `json:"options"` // ascending; the upper half is of the words that must stay
}

func fingerprintOf(item reasoning.Item) fingerprint {
	words, fixed := gist(item.Question)
	f := fingerprint{Fixed: hash(append(fixed, slices.Sorted(slices.Values(item.Images))...)...)}
	for _, word := range words {
		f.Words = append(f.Words, uint16(hash(word)%slots))
	}
	for _, option := range item.Options {
		words, fixed := gist(option.Text)
		f.Options = append(f.Options, uint32(hash(fixed...))<<16|uint32(hash(words...))>>16)
	}
	slices.Sort(f.Words)
	slices.Sort(f.Options)
	f.Words = slices.Compact(f.Words)
	return f
}

func hash(parts ...string) uint64 {
	h := fnv.New64a()
	for _, part := range parts {
		h.Write([]byte(part))
		h.Write([]byte{0})
	}
	sum := h.Sum64()
	return sum ^ sum>>32 // FNV's low bits are its weakest
}

// long is the count of words from which a question may be reworded more freely.
// In a shorter one nearly every word decides what is asked.
const long = 20

// leastShared is how many of two questions' words, taken together, both must have.
func leastShared(words int) int {
	if words < long {
		return (8*words + 9) / 10
	}
	return (7*words + 9) / 10
}

// resembles reports whether two items with the same Fixed are one.
func (f fingerprint) resembles(g fingerprint) bool {
	if !sameOptions(f.Options, g.Options) {
		return false
	}
	words := shared(f.Words, g.Words, 0)
	return words >= leastShared(len(f.Words)+len(g.Words)-words)
}

// sameOptions lets one list have more options, as MedQA's two forms do, and a
// quarter of the other's be reworded.
func sameOptions(a, b []uint32) bool {
	fewer := min(len(a), len(b))
	if fewer == 0 {
		return len(a) == len(b)
	}
	return 4*shared(a, b, 0) >= 3*fewer && shared(a, b, 16) == fewer
}

// shared counts the values in both of two ascending lists, but for some low bits.
func shared[T uint16 | uint32](a, b []T, ignoredBits int) (n int) {
	for len(a) > 0 && len(b) > 0 {
		switch x, y := a[0]>>ignoredBits, b[0]>>ignoredBits; {
		case x < y:
			a = a[1:]
		case x > y:
			b = b[1:]
		default:
			n, a, b = n+1, a[1:], b[1:]
		}
	}
	return n
}
