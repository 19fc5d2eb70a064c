package train

import (
	"context"
	"errors"
	"slices"

	"pathfinder/internal/bertscore"
	"pathfinder/internal/sampler"
	"pathfinder/internal/stage"
	"pathfinder/internal/train"
	"pathfinder/reasoning"
)

// Prepare adds BERTScore's facts to the policy's.
func (s *GRPO) Prepare(ctx context.Context, env stage.Env) (stage.Facts, error) {
	facts, err := s.Policy.Prepare(ctx, env)
	if err != nil {
		return nil, err
	}
	s.reports, err = s.BERTScore.Prepare(ctx, env, facts)
	return facts, err
}

// Close implements [stage.Opener].
func (s *GRPO) Close() error { return errors.Join(s.reports.Close(), s.Policy.Close()) }

func isReport(row Graphed) bool { return row.Kind == reasoning.Report }

// FetchFor downloads BERTScore's model, if any of the rows needs it.
func (s *GRPO) FetchFor(ctx context.Context, rows []Graphed) error {
	if !slices.ContainsFunc(rows, isReport) {
		return nil
	}
	return s.reports.Fetch(ctx)
}

// loadScorer has BERTScore's model fail, or take its part of a GPU, before training is planned.
func (s *GRPO) loadScorer(ctx context.Context, rows []Graphed) (err error) {
	if i := slices.IndexFunc(rows, isReport); i >= 0 {
		_, err = s.reports.F1(ctx, bertscore.Pair{Candidate: rows[i].Answer, Reference: rows[i].Answer})
	}
	return err
}

// reward scores a question's samples. A report's accuracy is its BERTScore F1.
func (s *GRPO) reward(ctx context.Context, row Graphed, samples []sampler.Sample) ([]train.Reward, error) {
	item := row.item()
	item.Answer = row.Answer
	scorer := reasoning.NewScorer(item, &row.Graph)
	scores := make([]reasoning.Scores, len(samples))
	var reports []bertscore.Pair
	for i, sample := range samples {
		if scores[i] = scorer.Score(s.Tokenizer.Decode(sample.Tokens), s.Rewards); isReport(row) {
			reports = append(reports, bertscore.Pair{Candidate: scores[i].Prediction, Reference: row.Answer})
		}
	}
	f1, err := s.reports.F1(ctx, reports...)
	if err != nil {
		return nil, err
	}
	rewards := make([]train.Reward, len(samples))
	for i, each := range scores {
		if isReport(row) {
			each.SetAccuracy(f1[i], s.Rewards)
		}
		rewards[i] = train.Reward{Total: each.Reward, Parts: map[string]float64{"accuracy": each.Accuracy, "branch": each.Branch}}
		if each.Step != nil {
			rewards[i].Parts["step"], rewards[i].Parts["depth"] = *each.Step, *each.Depth
		}
	}
	return rewards, nil
}
