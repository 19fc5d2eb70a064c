package sampler

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/kernels"
)

func run(ctx context.Context, m *model.Model, settings Settings, slots, group int, requests []Request) ([][]Sample, error) {
	c := Capacity{Slots: slots, Group: group}
	for _, r := range requests {
		c.PromptTokens = max(c.PromptTokens, len(r.Prompt.Tokens))
	}
	var block kernels.Block
	s := New(m, &block, settings, c)
	if err := block.Alloc(m.Backend); err != nil {
		return nil, err
	}
	defer block.Free()
	defer s.Close()
	return s.Run(ctx, requests, nil)
}

func draw(t *testing.T, m *model.Model, settings Settings, prompt model.Prompt, n int) []Sample {
	r := Request{Prompt: prompt}
	for i := range n {
		r.Streams = append(r.Streams, kernels.Stream(i))
	}
	samples, err := run(t.Context(), m, settings, min(n, 64), n, []Request{r})
	modeltest.Must(t, err)
	return samples[0]
}

func tiny(t *testing.T, precision kernels.DType) (*model.Model, model.Prompt) {
	f := modeltest.Read(t, "qwen2")
	return modeltest.Load(t, modeltest.CPU(t), f.Adapted(), precision), f.Samples[0].Prompt
}

func TestGreedyDecodingMatchesAnUncachedPass(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, f *modeltest.Fixture) {
		m, prompt := modeltest.Load(t, modeltest.CPU(t), f.Adapted(), kernels.F32), f.Samples[0].Prompt
		tokens := draw(t, m, Settings{MaxTokens: 150}, prompt, 1)[0].Tokens
		whole := modeltest.Sample{Asked: f.Samples[0].Asked, Completion: tokens}
		logits := slices.Collect(slices.Chunk(modeltest.Logits(t, m, whole.Batch()), m.Vocabulary))
		for i := range 150 {
			if row := logits[prompt.Shared()+i]; row[tokens[i]] < slices.Max(row)-1e-4 {
				t.Fatalf("token %d has logit %g, and the best %g", i, row[tokens[i]], slices.Max(row))
			}
		}
	})
}

func TestASampleDependsOnlyOnItsPromptAndStream(t *testing.T) {
	m, _ := tiny(t, kernels.BF16)
	settings := Settings{Temperature: 1, TopP: 1, MaxTokens: 70, Stop: []int32{3, 50, 100, 150, 200, 250}}
	rapid.Check(t, func(r *rapid.T) {
		requests := rapid.SliceOfN(rapid.Custom(func(r *rapid.T) Request {
			return Request{
				Prompt:  model.Prompt{Tokens: rapid.SliceOfN(rapid.Int32Range(0, 300), 1, 80).Draw(r, "prompt")},
				Streams: kernels.Cast[kernels.Stream](rapid.SliceOfN(rapid.Uint64(), 0, 3).Draw(r, "streams")),
			}
		}), 1, 4).Draw(r, "requests")
		want, err := run(t.Context(), m, settings, 1, 1, requests)
		modeltest.Must(t, err)
		got, err := run(t.Context(), m, settings, rapid.IntRange(2, 7).Draw(r, "slots"), rapid.IntRange(1, 4).Draw(r, "group"), requests)
		if err != nil || !reflect.DeepEqual(got, want) {
			r.Fatalf("in a batch: %v, %v\nalone: %v", got, err, want)
		}
	})
}

func TestImagesAndTextMixWithoutChangingASample(t *testing.T) {
	for _, family := range modeltest.Seeing {
		f := modeltest.Read(t, family)
		m, settings := modeltest.Load(t, modeltest.CPU(t), f.Adapted(), kernels.BF16), Settings{Temperature: 1, TopP: 1, MaxTokens: 30}
		var requests []Request
		for _, i := range []int{2, 1, 0, 0, 2} {
			requests = append(requests, Request{Prompt: f.Samples[i].Prompt, Streams: []kernels.Stream{1, 2}})
		}
		want, err := run(t.Context(), m, settings, 1, 1, requests)
		modeltest.Must(t, err)
		if got, err := run(t.Context(), m, settings, 7, 2, requests); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s in a batch: %v, %v\nalone: %v", family, got, err, want)
		}
	}
}

func TestDrawnHearsEachToken(t *testing.T) {
	m, prompt := tiny(t, kernels.F32)
	var heard []int32
	request := Request{prompt, []kernels.Stream{1}, func(token int32) { heard = append(heard, token) }}
	samples, err := run(t.Context(), m, Settings{Temperature: 1, TopP: 1, MaxTokens: 9}, 1, 1, []Request{request})
	if err != nil || !slices.Equal(heard, samples[0][0].Tokens) {
		t.Errorf("heard %v of %v: %v", heard, samples, err)
	}
}

func TestTokensAreDrawnInProportion(t *testing.T) {
	m, prompt := tiny(t, kernels.F32)
	const n = 20000
	counts, chances := map[int32]float64{}, map[int32]float64{}
	for _, s := range draw(t, m, Settings{Temperature: 0.5, TopP: 1, MaxTokens: 1}, prompt, n) {
		counts[s.Tokens[0]]++
		chances[s.Tokens[0]] = math.Exp(float64(s.LogProbs[0]))
	}
	for token, count := range counts {
		if want := n * chances[token]; math.Abs(count-want) > 3+4*math.Sqrt(want) {
			t.Errorf("token %d was drawn %v times, want about %.0f", token, count, want)
		}
	}
	if spare := int32(m.Vocabulary - 1); counts[spare] == 0 {
		t.Errorf("the spare row %d was never drawn", spare)
	}
}

func TestEveryStopIDEndsASampleAfterMinTokens(t *testing.T) {
	m, prompt := tiny(t, kernels.F32)
	settings := Settings{Temperature: 2, TopP: 1, MinTokens: 10, MaxTokens: 40, Stop: []int32{2, 0, 77, 150, 201}}
	ended := map[int32]bool{}
	for _, s := range draw(t, m, settings, prompt, 200) {
		first := slices.IndexFunc(s.Tokens, func(id int32) bool { return slices.Contains(settings.Stop, id) })
		switch {
		case s.Stopped && first == len(s.Tokens)-1 && first >= settings.MinTokens:
			ended[s.Tokens[first]] = true
		case s.Stopped || first >= 0 || len(s.Tokens) != settings.MaxTokens:
			t.Fatalf("stopped: %v, with %v", s.Stopped, s.Tokens)
		}
	}
	if len(ended) != len(settings.Stop) {
		t.Errorf("only %v ended a sample", ended)
	}
}

func TestTheContextBoundsASample(t *testing.T) {
	m, _ := tiny(t, kernels.F32)
	if s := draw(t, m, Settings{MaxTokens: 1 << 30}, model.Prompt{Tokens: make([]int32, m.Context-3)}, 1)[0]; len(s.Tokens) != 3 || s.Stopped {
		t.Errorf("got %+v, want 3 tokens", s)
	}
}

func TestFitShrinksTheBatchOrRefuses(t *testing.T) {
	m, _ := tiny(t, kernels.F32)
	var block kernels.Block
	settings, c := Settings{MaxTokens: 512}, Capacity{Slots: 64, Group: 1, PromptTokens: 100}
	s, err := Fit(m, &block, settings, c, 4<<20)
	if err != nil || block.Size > 4<<20 || s.capacity.Slots < 2 || s.capacity.Slots >= 64 {
		t.Errorf("got %d bytes, %v", block.Size, err)
	}
	if _, err := Fit(m, &block, settings, c, 1000); err == nil || !strings.Contains(err.Error(), "lower max_tokens") {
		t.Errorf("with no room: %v", err)
	}
}

func TestCancellingAndBrokenWeightsAreErrors(t *testing.T) {
	m, prompt := tiny(t, kernels.BF16)
	settings, requests := Settings{Temperature: 1, TopP: 0.9, TopK: 5, MaxTokens: 5}, []Request{{Prompt: prompt, Streams: []kernels.Stream{1}}}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := run(cancelled, m, settings, 1, 1, requests); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	kernels.WriteFloats(m.Backend, m.Trainable()[1].Value.Columns(0, 1), []float32{float32(math.NaN())})
	if _, err := run(t.Context(), m, settings, 1, 1, requests); !errors.Is(err, ErrNotFinite) {
		t.Errorf("with a NaN weight: %v", err)
	}
}

// interrupted cancels its context at the first pass, and counts the passes.
type interrupted struct {
	kernels.Backend
	cancel func()
	passes int
}

func (b *interrupted) Gather(dst, table, ids kernels.Tensor) {
	b.cancel()
	b.passes++
	b.Backend.Gather(dst, table, ids)
}

func TestCancellingDoesNotWaitForEveryPrompt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	backend := &interrupted{Backend: modeltest.CPU(t), cancel: cancel}
	m := modeltest.Load(t, backend, modeltest.Read(t, "qwen2").Base(), kernels.F32)
	requests := slices.Repeat([]Request{{Prompt: model.Prompt{Tokens: make([]int32, 500)}, Streams: []kernels.Stream{1}}}, 8)
	if _, err := run(ctx, m, Settings{MaxTokens: 5}, 8, 1, requests); !errors.Is(err, context.Canceled) || backend.passes != 1 {
		t.Errorf("after %d passes: %v", backend.passes, err)
	}
}

// Near-even chances make a token follow its random number, so a number used twice would show as a run.
func TestEachPositionHasItsOwnRandomNumber(t *testing.T) {
	m, prompt := tiny(t, kernels.F32)
	tokens := draw(t, m, Settings{Temperature: 100, TopP: 1, MaxTokens: 50}, prompt, 1)[0].Tokens
	if distinct := slices.Compact(slices.Sorted(slices.Values(tokens))); len(distinct) < 40 {
		t.Errorf("only %d distinct tokens in %v", len(distinct), tokens)
	}
}
