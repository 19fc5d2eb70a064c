package bertscore

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"pathfinder/kernels"
)

// pairsAtOnce bounds the embeddings that are held outside the cache.
const pairsAtOnce = 64

func (n *network) score(ctx context.Context, pairs []Pair) (scores []float64, err error) {
	for some := range slices.Chunk(pairs, pairsAtOnce) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var texts []string
		var places []int
		for _, p := range some {
			if candidate, reference := strings.TrimSpace(p.Candidate), strings.TrimSpace(p.Reference); candidate != "" && reference != "" {
				texts, places = append(texts, candidate, reference), append(places, len(scores))
			}
			scores = append(scores, 0)
		}
		embeddings, err := n.embed(texts)
		if err != nil {
			return nil, err
		}
		for i, at := range places {
			if scores[at], err = n.match(embeddings[texts[2*i]], embeddings[texts[2*i+1]]); err != nil {
				return nil, err
			}
		}
	}
	return scores, nil
}

// match pairs each token of either text with the nearest of the other's.
func (n *network) match(candidate, reference []float32) (float64, error) {
	upload := func(into kernels.Tensor, rows []float32) kernels.Tensor {
		into = into.Slice(0, len(rows)/into.Cols)
		kernels.WriteFloats(n.ops, into, rows)
		return into
	}
	a, b := upload(n.candidate, candidate), upload(n.reference, reference)
	product := n.cosines.Reshape(a.Rows, b.Rows)
	n.ops.MatMul(product, a, b, kernels.Product{TransposeB: true, Scale: 1})
	cosines, err := kernels.ReadFloats(n.ops, product)

	var forCandidate []float32
	forReference := slices.Clone(cosines[:b.Rows])
	for row := range slices.Chunk(cosines, b.Rows) {
		forCandidate = append(forCandidate, slices.Max(row))
		for j, cosine := range row {
			forReference[j] = max(forReference[j], cosine)
		}
	}
	precision, recall := meanOfWords(forCandidate), meanOfWords(forReference)
	if math.IsNaN(precision + recall) {
		return 0, cmp.Or(err, errors.New("the model's embeddings are not numbers: its weights may be damaged"))
	}
	if precision+recall == 0 {
		return 0, err
	}
	return 2 * precision * recall / (precision + recall), err
}

// meanOfWords leaves out the marks, which can be matched but do not count themselves.
func meanOfWords(best []float32) (mean float64) {
	for _, cosine := range best[1 : len(best)-1] {
		mean += float64(cosine) / float64(len(best)-marks)
	}
	return mean
}
