package eval

import (
	"context"
	"slices"

	"pathfinder/internal/bertscore"
	"pathfinder/internal/stage"
	"pathfinder/internal/textscore"
	"pathfinder/reasoning"
)

// scoreReport makes a report's BERTScore its accuracy.
func (s *Stage) scoreReport(ctx context.Context, a Answered, out *Scored) error {
	if stage.ModeOf(ctx).Planning { // a plan downloads nothing
		return &stage.Pending{}
	}
	f1, err := s.reports.F1(ctx, bertscore.Pair{Candidate: out.Prediction, Reference: a.Answer})
	if err == nil {
		s.setAccuracy(out, f1[0], byBERTScore)
	}
	return err
}

// addCIDEr scores each model's reports on each benchmark. A report's score
// depends on all the references there, so no shard could hold it as a column.
func (z *summarizer) addCIDEr() {
	reports := slices.DeleteFunc(slices.Clone(z.entries), func(e *entry) bool { return e.kind != reasoning.Report })
	_, sets := partition(reports, func(e *entry) string { return e.model + "\x00" + e.benchmark })
	for _, set := range sets {
		var candidates, references []string
		for _, e := range set {
			candidates, references = append(candidates, textscore.Tokenize(e.report)), append(references, textscore.Tokenize(e.reference))
		}
		for i, score := range textscore.CiderD(candidates, references) {
			set[i].values[ciderAt] = score
		}
	}
}
