package model_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/processor"
	"pathfinder/internal/safetensors"
	"pathfinder/kernels"
)

func TestPositionsMatchTransformers(t *testing.T) {
	for _, family := range modeltest.Seeing {
		var batch model.Batch // packed, so each must start again at 0
		for i, s := range modeltest.Read(t, family).Samples {
			own := s.Append(&batch)
			if got := batch.Positions[own.Start:]; !slices.Equal(got, s.Positions) {
				t.Errorf("%s, sample %d: got %v, want %v", family, i, got, s.Positions)
			}
		}
	}
}

func TestSplitImagesMatchTransformers(t *testing.T) {
	f, split := modeltest.Read(t, "smolvlm"), processor.Settings{Split: new(true)}
	m := modeltest.Load(t, modeltest.CPU(t), f.Base(), kernels.F32)
	m.Eyes, f.Split.Prompt = modeltest.Eyes(t, m, f.Dir, split), f.Split.Shown(t, f.Dir, split)
	logits := modeltest.Logits(t, m, f.Split.Batch())
	modeltest.Near(t, "logits", logits[len(logits)-m.Vocabulary:], f.Split.LastLogits, 1e-4)
}

func tensorNames(t *testing.T, path string) []string {
	file, err := safetensors.Open(path)
	modeltest.Must(t, err)
	defer file.Close()
	return file.Names()
}

// renamed returns a copy of the tiny Qwen2.5-VL in the form of transformers' own classes.
func renamed(t *testing.T, f *modeltest.Fixture) model.Files {
	dir := t.TempDir()
	modeltest.Must(t, os.CopyFS(dir, os.DirFS(f.Dir)))
	source, err := safetensors.Open(f.Dir)
	modeltest.Must(t, err)
	defer source.Close()
	names, rename := source.Names(), strings.NewReplacer("model.", "model.language_model.", "visual.", "model.visual.")
	var specs []safetensors.Spec
	for _, name := range names {
		tensor, _ := source.Tensor(name)
		specs = append(specs, safetensors.Spec{Name: rename.Replace(name), DType: tensor.DType, Shape: tensor.Shape})
	}
	file, err := os.Create(filepath.Join(dir, safetensors.WeightsName))
	modeltest.Must(t, err)
	defer file.Close()
	modeltest.Must(t, safetensors.Write(file, specs, func(i int) ([]byte, error) {
		tensor, _ := source.Tensor(names[i])
		return tensor.Data, nil
	}))

	flat, err := os.ReadFile(filepath.Join(f.Dir, model.ConfigName))
	modeltest.Must(t, err)
	text, _ := sjson.Set(string(flat), "model_type", "qwen2_5_vl_text")
	text, _ = sjson.Set(text, "_name_or_path", "/home/someone")
	nested := `{"model_type": "qwen2_5_vl", "text_config": ` + text + `, "vision_config": ` + gjson.Get(text, "vision_config").Raw + "}"
	modeltest.Must(t, os.WriteFile(filepath.Join(dir, model.ConfigName), []byte(nested), 0o644))
	return (&modeltest.Fixture{Dir: dir}).Adapted()
}

func TestBothOfQwensFormsAreReadAndThePublishedOneWritten(t *testing.T) {
	f, saved := modeltest.Read(t, "qwen2_5_vl"), t.TempDir()
	m := modeltest.Load(t, modeltest.CPU(t), renamed(t, f), kernels.F32)
	modeltest.Near(t, "logits", modeltest.Logits(t, m, f.Samples[0].Batch()), f.Tensor(t, "lora_logits"), 1e-4)
	modeltest.Must(t, m.Save(saved))
	for _, name := range []string{safetensors.WeightsName, "adapter/adapter_model.safetensors"} {
		if got, want := tensorNames(t, filepath.Join(saved, name)), tensorNames(t, filepath.Join(f.Dir, name)); !slices.Equal(got, want) {
			t.Errorf("%s holds %v, want %v", name, got, want)
		}
	}
	if config, err := os.ReadFile(filepath.Join(saved, model.ConfigName)); err != nil || strings.Contains(string(config), "someone") {
		t.Errorf("the saved config is %s: %v", config, err)
	}
}
