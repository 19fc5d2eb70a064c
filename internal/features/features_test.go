package features_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"pathfinder/internal/features"
	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/picture"
	"pathfinder/internal/processor"
	"pathfinder/internal/safetensors"
	"pathfinder/internal/tokenizer"
	"pathfinder/kernels"
)

// trainedFrom saves m with another decoder, and in another precision than it came in.
func trainedFrom(t *testing.T, m *model.Model, source string) string {
	dir := t.TempDir()
	m.Backend.Zero(m.Trainable()[0].Value)
	tok, err := tokenizer.Load(source)
	modeltest.Must(t, err)
	modeltest.Must(t, m.Save(dir))
	modeltest.Must(t, tok.Save(dir))
	return dir
}

// withOtherTower copies a model, and changes one byte of its tower.
func withOtherTower(t *testing.T, source string) string {
	dir := t.TempDir()
	modeltest.Must(t, os.CopyFS(dir, os.DirFS(source)))
	file, err := safetensors.Open(source)
	modeltest.Must(t, err)
	defer file.Close()
	gain, _ := file.Tensor("visual.merger.ln_q.weight")
	path := filepath.Join(dir, safetensors.WeightsName)
	data, err := os.ReadFile(path)
	modeltest.Must(t, err)
	data[bytes.Index(data, gain.Data)]++
	modeltest.Must(t, os.WriteFile(path, data, 0o644))
	return dir
}

func TestFeaturesAreReusedOnlyWhereTheyWouldBeTheSame(t *testing.T) {
	f, backend := modeltest.Read(t, "qwen2_5_vl"), modeltest.CPU(t)
	m, images := modeltest.Load(t, backend, f.Base(), kernels.F32), f.Samples[0].Prompt.Images
	first := m.Eyes.(*features.Eyes)
	want, err := first.Features(t.Context(), images)
	modeltest.Must(t, err)

	halved := modeltest.Plan(t, backend, f.Base(), kernels.BF16)
	for name, c := range map[string]struct {
		eyes   *features.Eyes
		reused bool
	}{
		"a model trained from it": {modeltest.Eyes(t, m, trainedFrom(t, m, f.Dir), processor.Settings{}), true},
		"another tower":           {modeltest.Eyes(t, m, withOtherTower(t, f.Dir), processor.Settings{}), false},
		"other preprocessing":     {modeltest.Eyes(t, m, f.Dir, processor.Settings{MaxPixels: 1e5}), false},
		"another precision":       {modeltest.Eyes(t, halved, f.Dir, processor.Settings{}), false},
	} {
		// With no images in the store, only the cache can answer.
		modeltest.Must(t, os.RemoveAll(filepath.Join(c.eyes.Store, picture.Folder)))
		modeltest.Must(t, os.CopyFS(filepath.Join(c.eyes.Store, features.Folder), os.DirFS(filepath.Join(first.Store, features.Folder))))
		if got, err := c.eyes.Features(t.Context(), images); (err == nil) != c.reused || c.reused && !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v, but reuse should be %t", name, err, c.reused)
		}
	}
}

func TestACacheThatCannotBeWrittenCostsOnlyTime(t *testing.T) {
	f := modeltest.Read(t, "smolvlm")
	m := modeltest.Load(t, modeltest.CPU(t), f.Base(), kernels.F32)
	eyes, warnings := m.Eyes.(*features.Eyes), 0
	eyes.Logf = func(string, ...any) { warnings++ }
	modeltest.Must(t, os.WriteFile(filepath.Join(eyes.Store, features.Folder), nil, 0o644))
	modeltest.Near(t, "logits", modeltest.Logits(t, m, f.Samples[0].Batch()), f.Tensor(t, "logits"), 1e-4)
	if warnings != 1 {
		t.Errorf("%d warnings, want 1", warnings)
	}
}
