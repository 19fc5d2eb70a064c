package overlap

import (
	"cmp"
	"slices"

	"pathfinder/reasoning"
)

// Seen are the columns that say whether a model was trained on a row. They are
// null for a model whose training is not known.
type Seen struct {
	Overlap      *bool `json:"overlap"`       // the same question, options and images
	ImageOverlap *bool `json:"image_overlap"` // one of its images, under any question
}

// Index searches a model's training. Two questions that resemble each other must
// share one of their few rarest words, so only those are listed and looked up.
type Index struct {
	*record
	uses  [slots]int
	lists map[uint64][]int32 // positions in Items, by Fixed and word
}

// Open reads the record in a model's folder. Where there is none it returns nil,
// which is an Index that knows nothing.
func Open(dir string) (*Index, error) {
	r, err := read(dir)
	if r == nil {
		return nil, err
	}
	x := &Index{record: r, lists: map[uint64][]int32{}}
	for _, f := range r.Items {
		for _, word := range f.Words {
			x.uses[word]++
		}
	}
	for i, f := range r.Items {
		for _, key := range x.keys(f) {
			x.lists[key] = append(x.lists[key], int32(i))
		}
	}
	return x, nil
}

func (x *Index) keys(f fingerprint) (keys []uint64) {
	if len(f.Words) == 0 {
		return []uint64{f.Fixed}
	}
	words := slices.Clone(f.Words)
	slices.SortFunc(words, func(a, b uint16) int { return cmp.Or(x.uses[a]-x.uses[b], int(a)-int(b)) })
	least := min(leastShared(len(words)), leastShared(max(len(words), long)))
	for _, word := range words[:len(words)-least+1] {
		keys = append(keys, f.Fixed+uint64(word))
	}
	return keys
}

// Find looks for an item. It is safe for concurrent use.
func (x *Index) Find(item reasoning.Item) Seen {
	if x == nil {
		return Seen{}
	}
	f := fingerprintOf(item)
	found := slices.ContainsFunc(x.keys(f), func(key uint64) bool {
		return slices.ContainsFunc(x.lists[key], func(i int32) bool { return x.Items[i].Fixed == f.Fixed && f.resembles(x.Items[i]) })
	})
	image := slices.ContainsFunc(item.Images, func(name string) bool {
		_, found := slices.BinarySearch(x.Images, hash(name))
		return found
	})
	return Seen{&found, &image}
}
