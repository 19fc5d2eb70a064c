package eval

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
)

// partition splits entries by a key, and lists the keys in the order that they come.
func partition(entries []*entry, key func(*entry) string) (keys []string, parts map[string][]*entry) {
	parts = map[string][]*entry{}
	for _, e := range entries {
		k := key(e)
		if parts[k] == nil {
			keys = append(keys, k)
		}
		parts[k] = append(parts[k], e)
	}
	return keys, parts
}

func modelOf(e *entry) string     { return e.model }
func benchmarkOf(e *entry) string { return e.benchmark }

func byItem(a, b *entry) int { return bytes.Compare(a.item[:], b.item[:]) }

// mergeBenchmarks makes one benchmark of sources that hold different models'
// answers to the very same items, as files of responses do.
func mergeBenchmarks(entries []*entry) {
	names, parts := partition(entries, benchmarkOf)
	if len(names) == 1 {
		return
	}
	alike := map[dataset.Digest][]string{}
	for _, name := range names {
		var items []dataset.Digest
		for _, e := range slices.SortedFunc(slices.Values(parts[name]), byItem) {
			items = append(items, e.item)
		}
		digest := dataset.Hash(slices.Compact(items))
		alike[digest] = append(alike[digest], name)
	}
	for _, names := range alike {
		var together []*entry
		apart := 0
		for _, name := range names {
			models, _ := partition(parts[name], modelOf)
			together, apart = append(together, parts[name]...), apart+len(models)
		}
		if models, _ := partition(together, modelOf); len(models) == apart {
			name := strings.Join(names, "+")
			for _, e := range together {
				e.benchmark = name
			}
		}
	}
}

// pair sorts entries by their content, so that no figure depends on the order of
// the input, and gives each its place and its cluster. Answers to one item, and
// items that share an image, are in one cluster. It reports whether some model
// answers an item twice.
func pair(entries []*entry) (repeats bool) {
	slices.SortStableFunc(entries, func(a, b *entry) int {
		return cmp.Or(byItem(a, b), strings.Compare(a.benchmark, b.benchmark))
	})
	var (
		clusters  forest
		places    int
		withImage = map[string]int{}
		answers   = map[string]int{}
	)
	for start, end := 0, 1; start < len(entries); start, end = end, end+1 {
		for end < len(entries) && entries[end].item == entries[start].item && entries[end].benchmark == entries[start].benchmark {
			end++
		}
		same, cluster, first := entries[start:end], len(clusters), places
		clusters = append(clusters, cluster)
		seen := slices.ContainsFunc(same, func(e *entry) bool { return dataset.OrZero(e.seen.Overlap) })
		clear(answers)
		for _, e := range same {
			e.place, e.cluster, e.anyoneSaw = first+answers[e.model], cluster, seen
			answers[e.model]++
			places = max(places, e.place+1)
			for _, name := range e.images {
				if other, ok := withImage[name]; ok {
					clusters[clusters.root(cluster)] = clusters.root(other)
				}
				withImage[name] = cluster
			}
		}
		repeats = repeats || places > first+1
	}
	for _, e := range entries {
		e.cluster = clusters.root(e.cluster)
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return a.place - b.place })
	return repeats
}

// forest holds disjoint sets: each member's parent.
type forest []int

func (f forest) root(i int) int {
	for f[i] != i {
		f[i] = f[f[i]]
		i = f[i]
	}
	return i
}
