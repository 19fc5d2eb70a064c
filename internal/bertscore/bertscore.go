// Package bertscore is BERTScore F1 (Zhang et al., 2020) with RoBERTa, as the
// bert-score package computes it by default: with no IDF and no rescaling.
package bertscore

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"pathfinder/internal/device"
	"pathfinder/internal/hub"
	"pathfinder/internal/stage"
)

// DefaultModel is pinned, so that a stage which meets no report asks the Hub nothing.
const DefaultModel = "FacebookAI/roberta-large@722cf37b1afa9454edce342e7895e588b6ff1d59"

// Settings are the bertscore setting of a stage.
type Settings struct {
	Model       stage.Model `pf:"model" doc:"A RoBERTa, as a Hub id or a folder. By default FacebookAI/roberta-large, at a fixed commit."`
	Layers      int         `pf:"layers" min:"0" doc:"The layer whose output is compared. By default 17 of 24, 10 of 12, or else the last."`
	PrefixSpace bool        `pf:"prefix_space" doc:"Puts a space before the first word, as bert-score does up to transformers 4."`
	Precision   string      `pf:"precision,nokey" enum:"auto,bf16,fp32" doc:"The type of weights and activations. auto is bf16 on a GPU and fp32 on the CPU, where bf16 is faster and less exact."`
	Device      string      `pf:"device,nokey" enum:"cpu,cuda" doc:"Where the model runs. cuda needs room on the card beside the model being trained."`
}

// Defaults leave the GPU's memory to the model that is being trained.
func Defaults() Settings {
	return Settings{Model: stage.Model{Hub: DefaultModel}, PrefixSpace: true, Precision: "auto", Device: "cpu"}
}

// Scorer loads its model when it is first asked for a score. It is safe for concurrent use.
type Scorer struct {
	settings Settings
	choice   device.Choice
	commit   string
	logf     func(format string, args ...any)

	queue   sync.Mutex // guards waiting
	waiting []*request

	turn    sync.Mutex // guards the rest, and each request's scores
	network *network
	err     error // a failure to load is not tried again
}

// Prepare returns a Scorer, and adds what decides its scores to a stage's facts. It loads nothing.
func (s Settings) Prepare(ctx context.Context, env stage.Env, facts stage.Facts) (_ *Scorer, err error) {
	scorer := &Scorer{settings: s, logf: env.Logf}
	if s.Precision == "auto" && s.Device == "cpu" {
		s.Precision = "fp32" // bf16 would move the fourth decimal
	}
	if scorer.choice, err = device.Settle(ctx, s.Device, s.Precision); err != nil {
		return nil, fmt.Errorf("bertscore: %w", err)
	}
	facts["bertscore device"], facts["bertscore precision"] = scorer.choice.Kind, scorer.choice.Precision.String()
	if s.Model.Hub != "" {
		if scorer.commit, err = hub.Commit(ctx, s.Model.Hub); err != nil {
			return nil, fmt.Errorf("bertscore: %w", err)
		}
		facts["bertscore commit"] = scorer.commit
	}
	return scorer, nil
}

// Fetch downloads the model, for a job that will have no network.
func (s *Scorer) Fetch(ctx context.Context) error {
	_, err := s.folder(ctx)
	return err
}

func (s *Scorer) folder(ctx context.Context) (string, error) {
	if id := s.settings.Model.Hub; id != "" {
		return hub.ModelAt(ctx, id, s.commit, s.logf)
	}
	return s.settings.Model.Dir, nil
}

// Pair is a text to score, and the one that it should resemble.
type Pair struct{ Candidate, Reference string }

type request struct {
	pairs  []Pair
	scores []float64
}

// F1 scores each pair, whatever the others are. An empty text scores 0.
//
// A pass is fastest with some dozens of texts, so calls that arrive during one
// are served together by the next.
func (s *Scorer) F1(ctx context.Context, pairs ...Pair) ([]float64, error) {
	own := &request{pairs: pairs}
	s.enqueue(own)
	s.turn.Lock()
	defer s.turn.Unlock()
	if own.scores != nil {
		return own.scores, nil
	}
	s.queue.Lock()
	requests := s.waiting
	s.waiting = nil
	s.queue.Unlock()

	var all []Pair
	for _, r := range requests {
		all = append(all, r.pairs...)
	}
	scores, err := s.score(ctx, all)
	if err != nil { // the others try in their turn, since only this caller's context may have ended
		s.enqueue(slices.DeleteFunc(requests, func(r *request) bool { return r == own })...)
		return nil, fmt.Errorf("bertscore: %w", err)
	}
	for _, r := range requests {
		r.scores, scores = slices.Clip(scores[:len(r.pairs)]), scores[len(r.pairs):]
	}
	return own.scores, nil
}

func (s *Scorer) enqueue(requests ...*request) {
	s.queue.Lock()
	defer s.queue.Unlock()
	s.waiting = append(s.waiting, requests...)
}

func (s *Scorer) score(ctx context.Context, pairs []Pair) ([]float64, error) {
	if len(pairs) == 0 {
		return []float64{}, nil
	}
	if s.network == nil && s.err == nil {
		dir, err := s.folder(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil {
			s.network, err = open(dir, s.settings, s.choice)
		}
		s.err = hub.WithRemedy(err, s.settings.Model.Hub, dir)
	}
	if s.err != nil {
		return nil, s.err
	}
	return s.network.score(ctx, pairs)
}

// Close releases the model, if it was loaded.
func (s *Scorer) Close() error {
	s.turn.Lock()
	defer s.turn.Unlock()
	n := s.network
	if s.network = nil; n == nil {
		return nil
	}
	return n.close()
}
