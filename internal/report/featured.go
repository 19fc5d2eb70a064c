package report

import (
	"context"
	"slices"

	"pathfinder/internal/stage"
)

// Featured returns the stages whose rows are worth reading: those that write
// traces, those that score responses, and the last of any line that leads to neither.
func (r *Reader) Featured(ctx context.Context, stages []*Stage) (featured []*Stage, _ error) {
	traced, covered := map[*Stage]bool{}, map[*Stage]bool{}
	for _, s := range stages {
		if s.Rows == 0 || s.Shards() == 0 {
			continue
		}
		inherits := slices.ContainsFunc(s.inputs, func(in *Stage) bool { return traced[in] })
		if traced[s] = inherits; !inherits && s.hasColumn("trace") {
			var err error
			if traced[s], err = r.holdsTraces(ctx, s); err != nil {
				return nil, err
			}
		}
		writes := traced[s] && (!inherits || s.adds("trace"))
		scores := s.adds("accuracy") && s.block.Kind.Role != stage.Reads
		followed := slices.ContainsFunc(stages, func(next *Stage) bool {
			return next.Rows > 0 && next.Shards() > 0 && slices.Contains(next.inputs, s)
		})
		covered[s] = writes || scores || !s.adds("response") && slices.ContainsFunc(s.inputs, func(in *Stage) bool { return covered[in] })
		if writes || scores || !followed && !covered[s] {
			featured = append(featured, s)
		}
	}
	return featured, nil
}

func (s *Stage) adds(column string) bool { return s.block.Adds().Index(column) >= 0 }

// holdsTraces looks at the first shard, since a column may be there and empty.
func (r *Reader) holdsTraces(ctx context.Context, s *Stage) (bool, error) {
	type traced struct {
		Trace string `json:"trace"`
	}
	return Remember(&r.memo, "traces "+s.Address, s.HashOf(0), func() (bool, error) {
		rows, err := ReadShard[traced](ctx, s, 0)
		return slices.ContainsFunc(rows, func(row traced) bool { return row.Trace != "" }), err
	})
}
