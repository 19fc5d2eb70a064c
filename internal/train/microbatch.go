package train

import (
	"context"
	"iter"
	"slices"

	"pathfinder/internal/model"
	"pathfinder/internal/sampler"
	"pathfinder/kernels"
)

// group is a prompt and the completions that are scored after it.
type group struct {
	prompt      model.Prompt
	completions []*completion
	dropout     kernels.Stream
}

type completion struct {
	tokens  []int32
	dropout kernels.Stream
	terms   []kernels.TokenTerms
	stats   []kernels.TokenStats // from the latest run
}

// newCompletion returns tokens that all have the same terms.
func newCompletion(tokens []int32, dropout kernels.Stream, terms kernels.TokenTerms) *completion {
	return &completion{tokens: tokens, dropout: dropout, terms: slices.Repeat([]kernels.TokenTerms{terms}, len(tokens))}
}

// microBatches cuts groups into runs of at most limit tokens. A group is split,
// and its prompt repeated, only if it cannot fit in a run of its own.
func microBatches(groups []group, limit int) iter.Seq[[]group] {
	return func(yield func([]group) bool) {
		var run []group
		used := 0
		for _, g := range groups {
			for rest := g.completions; len(rest) > 0; {
				n, size := 1, g.prompt.Shared()+len(rest[0].tokens)
				for ; n < len(rest) && size+len(rest[n].tokens) <= limit; n++ {
					size += len(rest[n].tokens)
				}
				if used+size > limit {
					if !yield(run) {
						return
					}
					run, used = nil, 0
				}
				run, used, rest = append(run, group{g.prompt, rest[:n], g.dropout}), used+size, rest[n:]
			}
		}
		if len(run) > 0 {
			yield(run)
		}
	}
}

// scoring is how tokens are scored: as they were sampled, bans included.
type scoring struct {
	kernels.Objective
	sampling sampler.Settings
}

// run sets each completion's stats, by calling score on each micro-batch.
func (t *trainer) run(ctx context.Context, pass *model.Pass, groups []group, s scoring, score func(model.Targets) ([]kernels.TokenStats, error)) error {
	for run := range microBatches(groups, t.Tokens) {
		if err := ctx.Err(); err != nil {
			return err
		}
		batch, targets, banning := pack(run, s)
		if err := t.Model.Look(ctx, &batch); err != nil {
			return err
		}
		pass.Set(batch)
		pass.Ban(s.sampling.Banned(), banning)
		stats, err := score(targets)
		if err != nil {
			return err
		}
		for c := range completions(run) {
			c.stats, stats = stats[:len(c.tokens)], stats[len(c.tokens):]
		}
	}
	return nil
}

// pack puts all the prompts first, so the rows to score are the batch's last ones.
func pack(groups []group, s scoring) (batch model.Batch, targets model.Targets, banning []int32) {
	mask := func(added kernels.Segment, dropout kernels.Stream) {
		for i := range int(added.Len) {
			batch.DropoutKeys = append(batch.DropoutKeys, dropout.Key(i))
		}
	}
	prefixes := make([]kernels.Segment, len(groups))
	for i, g := range groups {
		prefixes[i] = batch.AppendPrompt(g.prompt)
		mask(prefixes[i], g.dropout)
	}
	batch.Unscored, targets.Objective = len(batch.Tokens), s.Objective
	for i, g := range groups {
		for _, c := range g.completions {
			mask(batch.Append(prefixes[i], slices.Concat(g.prompt.Tokens[g.prompt.Shared():], c.tokens[:len(c.tokens)-1])...), c.dropout)
			targets.Tokens, targets.Terms = append(targets.Tokens, c.tokens...), append(targets.Terms, c.terms...)
			for n := range c.tokens {
				banning = append(banning, s.sampling.Banning(n))
			}
		}
	}
	return batch, targets, banning
}

func completions(groups []group) iter.Seq[*completion] {
	return func(yield func(*completion) bool) {
		for _, g := range groups {
			for _, c := range g.completions {
				if !yield(c) {
					return
				}
			}
		}
	}
}

// total sums a value over all the groups' tokens, and counts them.
func total(groups []group, value func(kernels.TokenStats) float32) (sum float64, n int) {
	for c := range completions(groups) {
		for _, s := range c.stats {
			sum += float64(value(s))
		}
		n += len(c.stats)
	}
	return sum, n
}

// mean averages a value over all the groups' tokens. With none it is 0.
func mean(groups []group, value func(kernels.TokenStats) float32) float64 {
	sum, n := total(groups, value)
	return sum / float64(max(n, 1))
}

func entropy(s kernels.TokenStats) float32 { return s.Entropy }
