package train

import (
	"context"

	"pathfinder/internal/model"
	"pathfinder/kernels"
)

// Example is a prompt and the reply to learn. Neither is empty.
type Example struct {
	Prompt model.Prompt
	Reply  []int32
	Seed   uint64 // from its content
}

// SFT minimises the mean cross-entropy of each batch's reply tokens.
func SFT(ctx context.Context, job Job, examples []Example) error {
	var w workload
	for _, e := range examples {
		w.sequence = max(w.sequence, len(e.Prompt.Tokens)+len(e.Reply))
	}
	w.step = w.sequence * min(job.BatchSize, len(examples))
	return drive(ctx, job, w, examples, 1, func(t *trainer, batch []Example, epoch float64) error { return t.fit(ctx, batch, epoch) })
}

func (t *trainer) fit(ctx context.Context, batch []Example, epoch float64) error {
	groups := t.teach(batch)
	return t.learn(ctx, groups, crossEntropy, func() Metrics {
		loss := mean(groups, func(s kernels.TokenStats) float32 { return -s.LogProb })
		return Metrics{"epoch": epoch, "loss": loss, "entropy": mean(groups, entropy)}
	})
}

var crossEntropy = scoring{Objective: kernels.Objective{Temperature: 1, OnPolicy: true}}

// teach gives each reply token an equal share of the loss.
func (t *trainer) teach(batch []Example) (groups []group) {
	replies := 0
	for _, e := range batch {
		replies += len(e.Reply)
		t.tokens += len(e.Prompt.Tokens) + len(e.Reply)
	}
	for _, e := range batch {
		dropout := t.stream(forDropout, e.Seed)
		c := newCompletion(e.Reply, dropout.Fork(0), kernels.TokenTerms{Weight: 1 / float32(replies), Advantage: 1})
		groups = append(groups, group{e.Prompt, []*completion{c}, dropout.Fork(1)})
	}
	return groups
}
