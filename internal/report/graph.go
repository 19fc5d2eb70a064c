package report

import (
	"cmp"
	"context"
	"slices"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

// Graph is a row's graph, with what pruning took from it.
type Graph struct {
	reasoning.Graph
	PrunedEdges []reasoning.Edge `json:"pruned_edges"`
	PrunedPaths []reasoning.Path `json:"pruned_paths"`
}

type graphed struct {
	Nodes *[]reasoning.Node `json:"nodes"`
	Edges *[]reasoning.Edge `json:"edges"`
	Paths *[]reasoning.Path `json:"paths"`
}

func (g graphed) graph() *reasoning.Graph {
	if len(dataset.OrZero(g.Nodes)) == 0 {
		return nil
	}
	return &reasoning.Graph{Nodes: *g.Nodes, Edges: dataset.OrZero(g.Edges), Paths: dataset.OrZero(g.Paths)}
}

func drawable(kept, unpruned *reasoning.Graph) *Graph {
	if kept == nil {
		return nil
	}
	g := &Graph{Graph: *kept}
	if unpruned != nil {
		g.PrunedEdges = slices.DeleteFunc(slices.Clone(unpruned.Edges), func(e reasoning.Edge) bool { return slices.Contains(kept.Edges, e) })
		g.PrunedPaths = slices.DeleteFunc(slices.Clone(unpruned.Paths), func(p reasoning.Path) bool {
			return slices.ContainsFunc(kept.Paths, func(k reasoning.Path) bool { return slices.Equal(k.Nodes, p.Nodes) })
		})
	}
	return g
}

// linkers returns the stages, s or before it, that first gave its rows their paths.
func (s *Stage) linkers() (found []*Stage) {
	for _, in := range s.inputs {
		found = append(found, in.linkers()...)
	}
	if found == nil && s.adds("paths") && s.block.Kind.Role != stage.Reads {
		return []*Stage{s}
	}
	return found
}

// unpruned finds, for rows of one shard, their graphs before pruning. Stages keep
// the order of rows, so it starts at the shard that lies as far along.
func unpruned(ctx context.Context, s *Stage, shard int, rows []whole) ([]*reasoning.Graph, error) {
	type place struct {
		stage      *Stage
		shard, nth int
	}
	var places []place
	for _, linker := range s.linkers() {
		for i := range linker.Shards() {
			places = append(places, place{linker, i, len(places)})
		}
	}
	guess := shard * len(places) / s.Shards()
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(max(a.nth-guess, guess-a.nth), max(b.nth-guess, guess-b.nth)) })

	graphs, sought := make([]*reasoning.Graph, len(rows)), map[string][]int{}
	for i, row := range rows {
		if len(dataset.OrZero(row.Paths)) > 0 && s.Status != Stale {
			sought[row.ID] = append(sought[row.ID], i)
		}
	}
	type named struct {
		ID string `json:"id"`
	}
	for _, p := range places {
		if len(sought) == 0 {
			break
		}
		ids, err := ReadShard[named](ctx, p.stage, p.shard)
		if err != nil {
			return graphs, err
		}
		if !slices.ContainsFunc(ids, func(n named) bool { return sought[n.ID] != nil }) {
			continue
		}
		candidates, err := ReadShard[graphed](ctx, p.stage, p.shard)
		if err != nil {
			return graphs, err
		}
		for j, n := range ids {
			for _, i := range sought[n.ID] {
				if slices.Equal(dataset.OrZero(candidates[j].Nodes), dataset.OrZero(rows[i].Nodes)) { // two sources may share an id
					graphs[i] = candidates[j].graph()
					delete(sought, n.ID)
				}
			}
		}
	}
	return graphs, nil
}
