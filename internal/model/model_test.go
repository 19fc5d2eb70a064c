package model_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/tokenizer"
	"pathfinder/kernels"
	"pathfinder/kernels/ref"
)

var precisions = []kernels.DType{kernels.F32, kernels.BF16}

func TestLogitsMatchTransformersAndPEFT(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, f *modeltest.Fixture) {
		for _, backend := range []kernels.Backend{ref.Backend{}, modeltest.CPU(t)} {
			for name, files := range map[string]model.Files{"logits": f.Base(), "lora_logits": f.Adapted()} {
				for precision, tolerance := range map[kernels.DType]float64{kernels.F32: 1e-4, kernels.BF16: 0.1} {
					m := modeltest.Load(t, backend, files, precision)
					modeltest.Near(t, name, modeltest.Logits(t, m, f.Samples[0].Batch()), f.Tensor(t, name), tolerance)
				}
			}
		}
	})
}

func TestPackingAndThreadsChangeNoBit(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, f *modeltest.Fixture) {
		for _, precision := range precisions {
			alone := modeltest.Logits(t, modeltest.Load(t, modeltest.CPU(t), f.Adapted(), precision), f.Samples[0].Batch())

			threads := runtime.GOMAXPROCS(5)
			m := modeltest.Load(t, modeltest.CPU(t), f.Adapted(), precision)
			runtime.GOMAXPROCS(threads)
			batch := f.Samples[1].Batch()
			own := f.Samples[0].Append(&batch)
			f.Samples[2].Append(&batch)
			packed := modeltest.Logits(t, m, batch)[int(own.Start)*m.Vocabulary:]
			modeltest.Near(t, "logits", packed[:len(alone)], alone, 0)
		}
	})
}

func TestASharedPrefixIsTheSameAsACopy(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, f *modeltest.Fixture) {
		var batch model.Batch
		prompt := f.Samples[0].Prompt
		prefix := batch.AppendPrompt(prompt)
		batch.Append(prefix, f.Samples[1].Completion...)
		own := batch.Append(prefix, slices.Concat(prompt.Tokens[prompt.Shared():], f.Samples[0].Completion)...)
		m := modeltest.Load(t, modeltest.CPU(t), f.Base(), kernels.F32)
		got := modeltest.Logits(t, m, batch)[int(own.Start)*m.Vocabulary:]
		modeltest.Near(t, "logits", got, f.Tensor(t, "logits")[int(prefix.Len)*m.Vocabulary:], 1e-4)
	})
}

func TestASavedModelLoadsTheSame(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, f *modeltest.Fixture) {
		backend, text := modeltest.CPU(t), f.Samples[0].Batch()
		logits := func(files model.Files) []float32 {
			copyTokenizer(t, f.Dir, files.Base)
			return modeltest.Logits(t, modeltest.Load(t, backend, files, kernels.F32), text)
		}
		plain := t.TempDir()
		modeltest.Must(t, modeltest.Load(t, backend, f.Base(), kernels.F32).Save(plain))
		modeltest.Near(t, "plain", logits(model.Locate(plain)), logits(f.Base()), 0)

		// A second adapter, of another scale, is joined to the first.
		m := modeltest.Plan(t, backend, f.Adapted(), kernels.F32)
		second := m.AddAdapter(model.LoRA{Rank: modeltest.LoRA.Rank, Alpha: 3}, 1)
		modeltest.Must(t, m.Load())
		modeltest.Near(t, "with a new adapter", modeltest.Logits(t, m, text), logits(f.Adapted()), 0)
		modeltest.Must(t, second.Read(f.Adapted().Adapter))
		want, dir := modeltest.Logits(t, m, text), t.TempDir()
		modeltest.Must(t, m.Save(dir))
		modeltest.Near(t, "merged", logits(model.Files{Base: dir}), want, 1e-4)
		modeltest.Near(t, "unmerged", logits(model.Locate(dir)), want, 1e-4)
		modeltest.Near(t, "base", logits(model.Files{Base: model.Locate(dir).Base}), logits(f.Base()), 0)
	})
}

// copyTokenizer gives a saved model the files that its policy would.
func copyTokenizer(t *testing.T, from, to string) {
	if from != to {
		tok, err := tokenizer.Load(from)
		modeltest.Must(t, err)
		modeltest.Must(t, tok.Save(to))
	}
}

// edited returns a copy of a model in which a file has a text replaced.
func edited(t *testing.T, f *modeltest.Fixture, name, old, replacement string) model.Files {
	dir := t.TempDir()
	modeltest.Must(t, os.CopyFS(dir, os.DirFS(f.Dir)))
	data, err := os.ReadFile(filepath.Join(dir, name))
	if !bytes.Contains(data, []byte(old)) {
		t.Fatalf("%s has no %s: %v", name, old, err)
	}
	modeltest.Must(t, os.WriteFile(filepath.Join(dir, name), bytes.ReplaceAll(data, []byte(old), []byte(replacement)), 0o644))
	return (&modeltest.Fixture{Dir: dir}).Adapted()
}

func TestMismatchedFilesAreRefusedByName(t *testing.T) {
	const adapter = "adapter/adapter_model.safetensors"
	for _, c := range []struct{ file, old, replacement, want string }{
		{"config.json", `"qwen2"`, `"gemma"`, `model_type "gemma" is not supported`},
		{"config.json", `"hidden_size": 64`, `"hidden_size": 0`, "hidden_size is 0"},
		{"config.json", `"num_key_value_heads": 2`, `"num_key_value_heads": 3`, "cannot share 3 key heads"},
		{"config.json", `"default"`, `"yarn"`, `rope type "yarn"`},
		{"config.json", `"default"`, `"linear"`, "give a frequency of +Inf"},
		{"config.json", `"use_sliding_window": false`, `"use_sliding_window": true`, "use_sliding_window"},
		{"config.json", `"intermediate_size": 80`, `"intermediate_size": 96`, "gate_proj.weight has shape [80 64], but the config asks for [96 64]"},
		{"config.json", `"num_hidden_layers": 2`, `"num_hidden_layers": 3`, "model.layers.2.input_layernorm.weight is missing"},
		{"config.json", `"num_hidden_layers": 2`, `"num_hidden_layers": 1`, "hold model.layers.1."},
		{adapter, "layers.1.mlp.up_proj", "layers.7.mlp.up_proj", "layers.7.mlp.up_proj.lora_A.weight matches no linear"},
		{"adapter/adapter_config.json", `"r": 4`, `"r": 8`, "lora_A.weight has shape [4 64]"},
	} {
		m, err := model.Open(ref.Backend{}, edited(t, modeltest.Read(t, "qwen2"), c.file, c.old, c.replacement), kernels.F32)
		if err == nil {
			err = m.Load()
		}
		if err == nil || !bytes.Contains([]byte(err.Error()), []byte(c.want)) {
			t.Errorf("%s in %s gave %v, want %s", c.replacement, c.file, err, c.want)
		}
	}
}

func TestEachAxisTurnsItsOwnFrequencies(t *testing.T) {
	f := modeltest.Read(t, "qwen2")
	logits := func(sections string, axis int) []float32 {
		files := edited(t, f, "config.json", `"rope_type"`, `"mrope_section": `+sections+`, "rope_type"`)
		batch := f.Samples[0].Batch()
		for i := range batch.Positions {
			batch.Positions[i][axis] = 0
		}
		return modeltest.Logits(t, modeltest.Load(t, ref.Backend{}, files, kernels.F32), batch)
	}
	modeltest.Near(t, "with no frequency in time", logits("[0, 3, 5]", 0), f.Tensor(t, "lora_logits"), 1e-4)
	modeltest.Near(t, "the last five frequencies", logits("[3, 5, 0]", 1), logits("[0, 3, 5]", 2), 0)
	if slices.Equal(logits("[0, 3, 5]", 2), logits("[0, 3, 5]", 0)) {
		t.Error("the width turns nothing")
	}
}

func TestSavedConfigsNameThePrecisionAndTheSource(t *testing.T) {
	files, dir := modeltest.Read(t, "llama").Adapted(), t.TempDir()
	files.Hub = "org/name@v2"
	modeltest.Must(t, modeltest.Load(t, ref.Backend{}, files, kernels.BF16).Save(dir))
	for name, want := range map[string]string{
		"config.json": `"dtype": "bfloat16"`, "adapter/adapter_config.json": `"base_model_name_or_path": "org/name",` + "\n" + `  "revision": "v2"`,
	} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); !bytes.Contains(data, []byte(want)) {
			t.Errorf("%s lacks %s: %s, %v", name, want, data, err)
		}
	}
}
