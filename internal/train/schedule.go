package train

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"pathfinder/kernels"
)

// Schedule says what each step sees and how far it moves.
type Schedule struct {
	Epochs    float64
	MaxSteps  int     // if not 0, it replaces Epochs
	MaxEpochs float64 // if not 0, it bounds both
	BatchSize int

	LearningRate float64
	Decay        string // "cosine", "linear" or "constant"
	WarmupRatio  float64
	WeightDecay  float64
	MaxGradNorm  float64 // 0 clips nothing

	Seed kernels.Stream
}

// count returns the number of steps over n rows, with repeats steps for each batch.
func (s Schedule) count(n, repeats int) int {
	stepsIn := func(epochs float64) int { return ceil(epochs*float64(kernels.CeilDiv(n, s.BatchSize))) * repeats }
	steps := cmp.Or(s.MaxSteps, stepsIn(s.Epochs))
	if s.MaxEpochs > 0 {
		return min(steps, stepsIn(s.MaxEpochs))
	}
	return steps
}

// ceil is not misled by a product such as 0.1 × 30.
func ceil(x float64) int { return int(math.Ceil(x * (1 - 1e-12))) }

// rate returns the learning rate of a step counted from 0, as transformers does.
func (s Schedule) rate(step, steps int) float64 {
	warmup := ceil(s.WarmupRatio * float64(steps))
	if step < warmup {
		return s.LearningRate * float64(step) / float64(warmup)
	}
	progress := float64(step-warmup) / float64(steps-warmup)
	switch s.Decay {
	case "cosine":
		return s.LearningRate * (1 + math.Cos(math.Pi*progress)) / 2
	case "linear":
		return s.LearningRate * (1 - progress)
	}
	return s.LearningRate
}

// batches yields batches of rows without end, shuffled anew for each epoch,
// with the number of epochs done after each.
func batches[Row any](s Schedule, rows []Row) iter.Seq2[[]Row, float64] {
	return func(yield func([]Row, float64) bool) {
		for epoch, seen := uint64(0), 0; ; epoch++ {
			order := slices.Clone(rows)
			random := rand.New(rand.NewPCG(uint64(s.Seed.Fork(forOrder)), uint64(s.Seed.Fork(forOrder).Fork(epoch))))
			random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			for batch := range slices.Chunk(order, s.BatchSize) {
				if seen += len(batch); !yield(batch, float64(seen)/float64(len(rows))) {
					return
				}
			}
		}
	}
}
