package share

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
)

// counted is what a card reads of a row. Any column may be absent.
type counted struct {
	Source  *string           `json:"source"`
	License *string           `json:"license"`
	Kind    *string           `json:"kind"`
	Images  *[]string         `json:"images"`
	Nodes   *[]reasoning.Node `json:"nodes"`
	Edges   *[]reasoning.Edge `json:"edges"`
}

func (c counted) images() []string { return dataset.OrZero(c.Images) }

// origin is where some rows come from.
type origin struct {
	Source, License string
	Rows            int
}

// census counts what a card states. It is safe for concurrent use.
type census struct {
	mu      sync.Mutex // guards all
	schema  []dataset.Column
	origins map[origin]int
	kinds   map[string]int
	images  int
	types   reasoning.TypeCounts
}

func (c *census) setSchema(b dataset.Batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.schema = dataset.Schema(b.Schema().Fields()).Columns()
}

// maxOrigins bounds the table where a file's source column differs in every row.
const maxOrigins = 40

func (c *census) add(rows []counted) {
	var types reasoning.TypeCounts
	for _, row := range rows {
		types.Add(&reasoning.Graph{Nodes: dataset.OrZero(row.Nodes), Edges: dataset.OrZero(row.Edges)})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.origins == nil {
		c.origins, c.kinds = map[origin]int{}, map[string]int{}
	}
	for _, row := range rows {
		c.origins[origin{Source: dataset.OrZero(row.Source), License: dataset.OrZero(row.License)}]++
		c.kinds[dataset.OrZero(row.Kind)]++
		c.images += len(row.images())
	}
	c.types.Merge(types)
	c.fold()
}

// fold keeps the first sources by name, so that the order of shards does not
// count, and sums the others by licence.
func (c *census) fold() {
	folded, named := map[origin]int{}, 0
	for _, o := range slices.SortedFunc(maps.Keys(c.origins), byName) {
		rows := c.origins[o]
		if o.Source != "" {
			if named++; named > maxOrigins {
				o.Source = ""
			}
		}
		folded[o] += rows
	}
	c.origins = folded
}

func byName(a, b origin) int {
	return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.License, b.License))
}

// sources lists the origins, largest first.
func (c *census) sources() (all []origin) {
	for o, rows := range c.origins {
		all = append(all, origin{cmp.Or(o.Source, "others"), o.License, rows})
	}
	slices.SortFunc(all, func(a, b origin) int { return cmp.Or(b.Rows-a.Rows, byName(a, b)) })
	return all
}
