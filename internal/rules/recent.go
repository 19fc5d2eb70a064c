package rules

import (
	"reflect"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"pathfinder/reasoning"
)

// recent holds readings by their item's id, from extract until unfold. Reading is most
// of the rules' work, and in one run the stages follow each other by a few shards.
var recent, _ = lru.New[string, *reading](8192) // it refuses only a size below 1

// recall is [read], but for an item that was read a moment ago.
func recall(item reasoning.Item, candidates []reasoning.Candidate) *reading {
	if r, ok := recent.Get(item.ID); ok && slices.Equal(r.candidates, candidates) && reflect.DeepEqual(r.item, item) {
		return r
	}
	r := read(item, candidates, split(item.Question, reasoning.FromQuestion))
	recent.Add(item.ID, r)
	return r
}
