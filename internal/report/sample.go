package report

import (
	"cmp"
	"encoding/binary"
	"slices"

	"pathfinder/internal/review"
	"pathfinder/kernels"
)

// The sizes of the paper's samples.
const (
	tracesToCheck, responsesToCheck = 200, 40
	blindSize                       = 80
	stepsSize                       = 360
)

// Sample draws the rows that a protocol reviews, in the order in which it shows
// them, so that any first part is a random sample too. A size of 0 is the paper's.
// A row's chance depends on the seed and on itself, so new rows displace few.
func (c *Census) Sample(protocol review.Protocol, seed uint64, size int) []Entry {
	draw := kernels.Stream(seed)
	where := func(keep func(Entry) bool) []Entry {
		return shuffled(slices.DeleteFunc(slices.Clone(c.Entries), func(e Entry) bool { return !keep(e) }), draw)
	}
	first := func(entries []Entry, usual int) []Entry {
		return slices.Clone(entries[:min(len(entries), cmp.Or(size, usual))])
	}
	graded := slices.ContainsFunc(c.Entries, func(e Entry) bool { return e.Graded })
	judged := slices.ContainsFunc(c.Entries, func(e Entry) bool { return e.Judged })
	switch {
	case protocol == review.Quality && graded:
		return first(where(func(e Entry) bool { return e.Graded && e.Right }), responsesToCheck)
	case protocol == review.Quality:
		return first(where(func(Entry) bool { return true }), tracesToCheck)
	case protocol == review.Steps && (graded || judged):
		return first(where(func(e Entry) bool { return e.Options > 0 && e.Judged == judged }), stepsSize)
	case protocol == review.Blind:
		// In the order of the draw, the rarer kind would come last.
		return shuffled(balanced(where(func(e Entry) bool { return e.Graded }), cmp.Or(size, blindSize)), draw.Fork(1))
	}
	return nil
}

// balanced takes as many right responses as wrong ones, and one to a question,
// since two would tell on each other.
func balanced(entries []Entry, size int) []Entry {
	asked, next := map[uint64]bool{}, map[bool]int{}
	var sample []Entry
	for right := true; len(sample) < size+size%2; right = !right { // in turn, or one kind could use up the questions
		at := slices.IndexFunc(entries[next[right]:], func(e Entry) bool { return e.Right == right && !asked[e.Question] })
		if at < 0 {
			break
		}
		next[right] += at
		e := entries[next[right]]
		asked[e.Question], sample = true, append(sample, e)
	}
	return sample[:len(sample)-len(sample)%2]
}

// shuffled orders entries by a seeded hash, and drops repeats of a subject.
func shuffled(entries []Entry, draw kernels.Stream) []Entry {
	rank := func(e Entry) kernels.Stream { return draw.Fork(leadingBits(e.Subject)) }
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(rank(a), rank(b)) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Subject == b.Subject })
}

func leadingBits(s review.Subject) uint64 { return binary.BigEndian.Uint64(s[:]) }
