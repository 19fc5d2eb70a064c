// Package modeltest opens the tiny models in internal/model/testdata, with what
// transformers, PEFT and TRL compute on them. oracle/fixtures.py and
// oracle/vision_fixtures.py write both.
package modeltest

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/processor"
	"pathfinder/internal/safetensors"
	"pathfinder/kernels"
	"pathfinder/kernels/cpu"
)

// Families names a model of each architecture.
var Families = append([]string{"llama", "qwen2", "qwen3"}, Seeing...)

// LoRA is the shape of each model's adapter.
var LoRA = model.LoRA{Rank: 4, Alpha: 8}

// Fixture is one of the models.
type Fixture struct {
	Dir     string
	Samples []Sample
	Split   Sample // SmolVLM only: the first, with its images split
	SFT     struct {
		LearningRate float64 `json:"learning_rate"`
		Full, LoRA   struct {
			Losses    []float32
			GradNorms []float32 `json:"grad_norms"`
		}
	}
	GRPO struct {
		Temperature, Beta, Epsilon float32
		EpsilonHigh                float32 `json:"epsilon_high"`
		MaxTokens                  int     `json:"max_completion_length"`
		Losses, Metrics            map[string]float32
		Groups                     []struct {
			Asked
			Completions         [][]int32
			Rewards, Advantages []float32
			Old                 [][]float32 `json:"old_logprobs"`
		}
	}
	tensors *safetensors.File
}

// Sample is a question and its reply. The rest is only for a model that sees.
type Sample struct {
	Asked
	Completion []int32
	Positions  []model.Position
	Pixels     []float32 // every PixelStride-th
	LastLogits []float32 `json:"last_logits"`
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// testdata is sought from the working folder up, so that a compiled test can travel with it.
func testdata(t testing.TB) string {
	root, err := os.Getwd()
	Must(t, err)
	for ; ; root = filepath.Dir(root) {
		dir := filepath.Join(root, "internal", "model", "testdata")
		if _, err := os.Stat(dir); err == nil || root == filepath.Dir(root) {
			return dir
		}
	}
}

// Read reads a family's fixture.
func Read(t testing.TB, family string) *Fixture {
	f := &Fixture{Dir: filepath.Join(testdata(t), family)}
	data, err := os.ReadFile(filepath.Join(f.Dir, "expected.json"))
	Must(t, err)
	Must(t, json.Unmarshal(data, f))
	for i := range f.Samples {
		f.Samples[i].show(t, f.Dir)
	}
	for i := range f.GRPO.Groups {
		f.GRPO.Groups[i].show(t, f.Dir)
	}
	f.tensors, err = safetensors.Open(filepath.Join(f.Dir, "expected.safetensors"))
	Must(t, err)
	t.Cleanup(func() { f.tensors.Close() })
	return f
}

// Each runs test on every family.
func Each(t *testing.T, test func(*testing.T, *Fixture)) {
	for _, family := range Families {
		t.Run(family, func(t *testing.T) { test(t, Read(t, family)) })
	}
}

// Base is the model alone, and Adapted the model with its adapter.
func (f *Fixture) Base() model.Files { return model.Files{Base: f.Dir} }

// Adapted is described at Base.
func (f *Fixture) Adapted() model.Files {
	return model.Files{Base: f.Dir, Adapter: filepath.Join(f.Dir, "adapter")}
}

// Append adds the sample's prompt and completion to a batch, as one segment.
func (s Sample) Append(b *model.Batch) kernels.Segment {
	const unused = 0 // a prompt's last token is left out
	return b.AppendPrompt(model.Prompt{Tokens: slices.Concat(s.Prompt.Tokens, s.Completion, []int32{unused}), Images: s.Prompt.Images})
}

// Batch returns a batch of the sample alone.
func (s Sample) Batch() (b model.Batch) {
	s.Append(&b)
	return b
}

// Tensor returns an expected tensor.
func (f *Fixture) Tensor(t testing.TB, name string) []float32 {
	t.Helper()
	tensor, ok := f.tensors.Tensor(name)
	if !ok {
		t.Fatalf("the fixture has no %s", name)
	}
	return kernels.Cast[float32](tensor.Data)
}

// CPU opens the CPU for the length of the test.
func CPU(t testing.TB) kernels.Backend {
	backend, err := cpu.Open()
	Must(t, err)
	t.Cleanup(func() { backend.Close() })
	return backend
}

// Plan opens a model for the length of the test, and does not load it.
func Plan(t testing.TB, backend kernels.Backend, files model.Files, precision kernels.DType) *model.Model {
	m, err := model.Open(backend, files, precision)
	Must(t, err)
	t.Cleanup(m.Free)
	if m.Sees() {
		m.Eyes = Eyes(t, m, files.Base, processor.Settings{})
	}
	return m
}

// Load is Plan, and loads the model.
func Load(t testing.TB, backend kernels.Backend, files model.Files, precision kernels.DType) *model.Model {
	m := Plan(t, backend, files, precision)
	Must(t, m.Load())
	return m
}

// Logits returns those of every token in a batch.
func Logits(t testing.TB, m *model.Model, batch model.Batch) []float32 {
	var block kernels.Block
	n := len(batch.Tokens)
	pass := m.NewPass(&block, model.Capacity{Tokens: n, Logits: n})
	Must(t, block.Alloc(m.Backend))
	defer block.Free()
	Must(t, m.Look(t.Context(), &batch))
	pass.Set(batch)
	pass.Forward()
	logits, err := kernels.ReadFloats(m.Backend, pass.Logits(0, n))
	Must(t, err)
	return logits
}

// Near fails unless each value is within tolerance of the wanted one. Where all
// of those are under 1, the tolerance shrinks with the largest.
func Near(t testing.TB, name string, got, want []float32, tolerance float64) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s has %d values, want %d", name, len(got), len(want))
	}
	tolerance *= float64(min(1, max(slices.Max(want), -slices.Min(want))))
	for i, w := range want {
		if !(math.Abs(float64(got[i]-w)) <= tolerance) {
			t.Fatalf("%s[%d] = %g, want %g ± %g", name, i, got[i], w, tolerance)
		}
	}
}

// Text returns a batch of one sequence.
func Text(tokens []int32) (b model.Batch) {
	b.Append(kernels.Segment{}, tokens...)
	return b
}
