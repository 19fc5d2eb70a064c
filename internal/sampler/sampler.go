// Package sampler draws completions from a model, many at a time.
//
// A prompt is computed once however many samples it has, a finished sample's
// slot is refilled at once, and each sample has its own random stream, so what
// it says does not depend on what else is in the batch.
package sampler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pathfinder/internal/model"
	"pathfinder/kernels"
)

// Settings say how to draw. See kernels.Sampling for the first three.
type Settings struct {
	Temperature, TopP float32
	TopK              int
	// A sample has at most MaxTokens, or what the model's context leaves, and
	// cannot stop within its first MinTokens.
	MinTokens, MaxTokens int
	Stop                 []int32
}

// Banned returns the ids that a sample's first MinTokens cannot be.
func (s Settings) Banned() []int32 {
	if s.MinTokens == 0 {
		return nil
	}
	return s.Stop
}

// Banning is 1 if a sample's token i is drawn without the Banned ids, and else 0.
func (s Settings) Banning(i int) int32 {
	if i < s.MinTokens {
		return 1
	}
	return 0
}

// Capacity is the most that a Sampler takes at once.
type Capacity struct {
	Slots        int // samples in flight
	Group        int // samples that usually share a prompt
	PromptTokens int // in the longest prompt
}

// Request asks for a sample from each stream. Its prompt is not empty, and is
// shorter than the model's context.
type Request struct {
	Prompt  model.Prompt
	Streams []kernels.Stream
	Drawn   func(token int32) // hears each token as it is drawn; optional
}

// Sample is one completion.
type Sample struct {
	Tokens   []int32 // ending in the stop id, if Stopped
	LogProbs []float32
	Stopped  bool
}

// Sampler holds a KV cache, cut into a region for each prompt and for each slot.
type Sampler struct {
	Settings
	model    *model.Model
	pass     *model.Pass
	cache    model.Cache
	capacity Capacity

	prefillTokens, prompts int
	promptRows, slotRows   int
	sampling               kernels.Sampling
	steps                  map[int]kernels.Recording // by batch size
}

// New plans a sampler in block.
func New(m *model.Model, block *kernels.Block, settings Settings, c Capacity) *Sampler {
	settings.MaxTokens = min(settings.MaxTokens, m.Context-1)
	s := &Sampler{
		Settings: settings, model: m, capacity: c, steps: map[int]kernels.Recording{},
		// Samples finish out of turn, so a few more prompts are alive than would fill the slots.
		prompts:    min(c.Slots, kernels.CeilDiv(3*c.Slots, 2*c.Group)),
		promptRows: kernels.RoundUp(c.PromptTokens, kernels.CachePage),
		slotRows:   kernels.RoundUp(settings.MaxTokens, kernels.CachePage),
	}
	s.prefillTokens = max(c.PromptTokens, min(s.prompts*c.PromptTokens, m.Backend.Device().BatchTokens/2))
	s.pass = m.NewPass(block, model.Capacity{Tokens: max(s.prefillTokens, c.Slots), Logits: c.Slots})
	s.cache = m.NewCache(block, s.prompts*s.promptRows+c.Slots*s.slotRows)
	s.sampling = kernels.Sampling{
		Tokens: block.New(kernels.I32, c.Slots, 1), LogProbs: block.New(kernels.F32, c.Slots, 1), Uniform: block.New(kernels.F32, c.Slots, 1),
		Temperature: settings.Temperature, TopK: settings.TopK, TopP: settings.TopP,
	}
	return s
}

// Fit is New in an empty block, with as many of c's slots as fit in free bytes
// beside the model and its tower.
func Fit(m *model.Model, block *kernels.Block, settings Settings, c Capacity, free int) (*Sampler, error) {
	weights := m.Bytes() + m.TowerBytes()
	for ; ; c.Slots /= 2 {
		*block = kernels.Block{}
		if s := New(m, block, settings, c); weights+block.Size <= free {
			return s, nil
		}
		if c.Slots == 1 {
			return nil, fmt.Errorf("not enough memory: the weights need %s and one response %s, but the %s has %s; lower max_tokens, or use a smaller model",
				model.Size(weights), model.Size(block.Size), m.Backend.Device().Kind, model.Size(free))
		}
	}
}

// Close releases what the sampler holds outside its block.
func (s *Sampler) Close() {
	for _, step := range s.steps {
		step.Free()
	}
	clear(s.steps)
}

// Run returns each request's samples. It calls finished, if not nil, after each sample.
func (s *Sampler) Run(ctx context.Context, requests []Request, finished func()) ([][]Sample, error) {
	q := s.newQueue(requests)
	for q.admit(); len(q.active) > 0; q.admit() {
		if err := q.prefill(ctx); err != nil {
			return nil, err
		}
		if err := q.decode(); err != nil {
			return nil, err
		}
		for n := q.retire(); n > 0 && finished != nil; n-- {
			finished()
		}
	}
	return q.samples, nil
}

// step returns the recording of a decoding step for n samples.
func (s *Sampler) step(n int) kernels.Recording {
	if s.steps[n] == nil {
		s.steps[n] = s.model.Backend.Record(func() {
			s.pass.Decode(s.cache)
			draw := s.sampling
			draw.Logits, draw.Uniform = s.pass.Logits(0, n), draw.Uniform.Slice(0, n)
			draw.Tokens, draw.LogProbs = draw.Tokens.Slice(0, n), draw.LogProbs.Slice(0, n)
			s.model.Backend.Sample(draw)
		})
	}
	return s.steps[n]
}

// prefill computes the prompts that were just admitted.
func (q *queue) prefill(ctx context.Context) error {
	b := &q.batch
	b.Reset()
	for len(q.fresh) > 0 {
		for ; len(q.fresh) > 0 && q.fits(q.fresh[0]); q.fresh = q.fresh[1:] {
			p := q.fresh[0]
			shared := b.AppendPrompt(p.Prompt)
			p.position = b.After(shared)
			for i := range shared.Len {
				b.CacheRows = append(b.CacheRows, p.row+i)
			}
		}
		if err := cmp.Or(ctx.Err(), q.model.Look(ctx, b)); err != nil {
			return err
		}
		if len(b.Tokens) > 0 {
			q.pass.Set(*b)
			q.pass.Prefill(q.cache)
		}
		b.Reset()
	}
	return ctx.Err()
}

func (q *queue) fits(p *prompt) bool {
	return len(q.batch.Tokens) == 0 || len(q.batch.Tokens)+p.Prompt.Shared() <= q.prefillTokens
}

// ErrNotFinite is the error for a model whose logits are not numbers.
var ErrNotFinite = errors.New("the model's output is not finite: its weights are damaged, or training diverged")

// decode draws one more token for each active sample.
func (q *queue) decode() error {
	n, b, backend := len(q.active), &q.batch, q.model.Backend
	for i, a := range q.active {
		last, shared, own := a.prompt.Prompt.Tokens, int32(a.prompt.Prompt.Shared()), len(a.Tokens)
		if own > 0 {
			last = a.Tokens
		}
		b.Tokens = append(b.Tokens, last[len(last)-1])
		b.Positions = append(b.Positions, model.At(a.prompt.position+own))
		b.CacheRows = append(b.CacheRows, a.row+int32(own))
		b.Segments = append(b.Segments, kernels.Segment{Start: a.row, Len: int32(own + 1), PrefixStart: a.prompt.row, PrefixLen: shared})
		q.uniform[i], q.banning[i] = a.stream.Uniform(own), q.Banning(own)
	}
	q.pass.Set(*b)
	q.pass.Ban(q.Banned(), q.banning[:n])
	kernels.Write(backend, q.sampling.Uniform.Slice(0, n), q.uniform[:n])
	q.step(n).Replay()
	err := cmp.Or(
		backend.Download(kernels.Cast[byte](q.tokens[:n]), q.sampling.Tokens.Slice(0, n)),
		backend.Download(kernels.Cast[byte](q.logProbs[:n]), q.sampling.LogProbs.Slice(0, n)))
	if err != nil {
		return err
	}
	for i, a := range q.active {
		if q.logProbs[i] != q.logProbs[i] {
			return ErrNotFinite
		}
		a.Tokens, a.LogProbs = append(a.Tokens, q.tokens[i]), append(a.LogProbs, q.logProbs[i])
		a.Stopped = slices.Contains(q.Stop, q.tokens[i])
		if a.prompt.Drawn != nil {
			a.prompt.Drawn(q.tokens[i])
		}
	}
	return nil
}
