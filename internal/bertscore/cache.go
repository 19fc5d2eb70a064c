package bertscore

import (
	"math"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cacheBytes holds some 2,000 chest X-ray reports for roberta-large.
const cacheBytes = 512 << 20

// cache keeps the embeddings of the texts that were used last, up to a size in bytes.
type cache struct {
	entries *simplelru.LRU[string, []float32]
	room    int
}

func newCache(bytes int) *cache {
	c := &cache{room: bytes}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(text string, rows []float32) { c.room += cost(text, rows) }) // fails only for no size
	return c
}

func cost(text string, rows []float32) int { return len(text) + 4*len(rows) }

func (c *cache) get(text string) []float32 {
	rows, _ := c.entries.Get(text)
	return rows
}

// add takes a text that get has missed.
func (c *cache) add(text string, rows []float32) {
	c.entries.Add(text, rows)
	for c.room -= cost(text, rows); c.room < 0; {
		c.entries.RemoveOldest()
	}
}
