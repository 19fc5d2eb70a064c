package encoder_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pathfinder/internal/encoder"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/safetensors"
	"pathfinder/kernels"
)

var (
	must   = modeltest.Must
	towers = []string{"qwen2_5_vl", "smolvlm"}
)

// said is an image's entry in the output of oracle/tower_says.py.
type said struct {
	encoder.Grid
	Features []float32
}

func readJSON[T any](t *testing.T, path string) (value T) {
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(data, &value))
	return value
}

func configIn(t testing.TB, dir string) []byte {
	data, err := os.ReadFile(filepath.Join(dir, "config.json"))
	must(t, err)
	return data
}

func planTower(t testing.TB, backend kernels.Backend, config []byte, precision kernels.DType) *encoder.Tower {
	c, err := encoder.ParseTower(config)
	must(t, err)
	tower := encoder.NewTower(backend, c, precision, 1024)
	t.Cleanup(tower.Free)
	return tower
}

func loadTower(t testing.TB, backend kernels.Backend, dir string, precision kernels.DType) *encoder.Tower {
	tower := planTower(t, backend, configIn(t, dir), precision)
	must(t, tower.Load(dir))
	return tower
}

func noise(c encoder.TowerConfig, g encoder.Grid) encoder.Image {
	patches := make([]float32, g.Rows*g.Cols*c.PatchLen())
	for i := range patches {
		patches[i] = float32((i*i+g.Rows)%509)/256 - 1
	}
	return encoder.Image{Grid: g, Patches: patches}
}

func agrees(t *testing.T, tower *encoder.Tower, precision kernels.DType, want []said, tolerance float64) {
	t.Helper()
	var images []encoder.Image
	for _, w := range want {
		images = append(images, noise(tower.Config, w.Grid))
	}
	got, err := tower.Encode(images)
	must(t, err)
	for i, w := range want {
		modeltest.Near(t, "features", kernels.DecodeFloats(precision, got[i]), w.Features, tolerance)
	}
}

func TestTowersAgreeWithTransformers(t *testing.T) {
	for _, family := range towers {
		for precision, tolerance := range map[kernels.DType]float64{kernels.F32: 2e-5, kernels.BF16: 0.03} {
			t.Run(family+"/"+precision.String(), func(t *testing.T) {
				tower := loadTower(t, modeltest.CPU(t), modeltest.Read(t, family).Dir, precision)
				agrees(t, tower, precision, readJSON[[]said](t, "testdata/"+family+".json"), tolerance)
			})
		}
	}
}

// renamed copies a model's weights under other names.
func renamed(t *testing.T, dir string, rename func(string) string) string {
	file, err := safetensors.Open(dir)
	must(t, err)
	defer file.Close()
	var specs []safetensors.Spec
	var data [][]byte
	for _, name := range file.Names() {
		tensor, _ := file.Tensor(name)
		specs, data = append(specs, safetensors.Spec{Name: rename(name), DType: tensor.DType, Shape: tensor.Shape}), append(data, tensor.Data)
	}
	var out bytes.Buffer
	must(t, safetensors.Write(&out, specs, func(i int) ([]byte, error) { return data[i], nil }))
	copied := t.TempDir()
	must(t, os.WriteFile(filepath.Join(copied, safetensors.WeightsName), out.Bytes(), 0o666))
	return copied
}

func TestQwenLoadsUnderBothNames(t *testing.T) {
	dir := modeltest.Read(t, "qwen2_5_vl").Dir
	tower := planTower(t, modeltest.CPU(t), configIn(t, dir), kernels.F32)
	for _, prefix := range []string{"visual.", "model.visual."} {
		must(t, tower.Load(renamed(t, dir, strings.NewReplacer("model.visual.", prefix, "visual.", prefix).Replace)))
		agrees(t, tower, kernels.F32, readJSON[[]said](t, "testdata/qwen2_5_vl.json"), 2e-5)
		tower.Free()
	}
}

// someImages returns enough to need several passes.
func someImages(c encoder.TowerConfig, n int) (images []encoder.Image) {
	random := rand.New(rand.NewPCG(1, 2))
	for range n {
		g := encoder.Grid{Rows: c.Side / c.Patch, Cols: c.Side / c.Patch}
		if c.Side == 0 {
			g = encoder.Grid{Rows: c.Merge * (1 + random.IntN(7)), Cols: c.Merge * (1 + random.IntN(7))}
		}
		image := noise(c, g)
		random.Shuffle(len(image.Patches), func(i, j int) { image.Patches[i], image.Patches[j] = image.Patches[j], image.Patches[i] })
		images = append(images, image)
	}
	return images
}

func TestFeaturesIgnoreBatchMates(t *testing.T) {
	for _, family := range towers {
		tower := loadTower(t, modeltest.CPU(t), modeltest.Read(t, family).Dir, kernels.BF16)
		images := someImages(tower.Config, 40)
		together, err := tower.Encode(images)
		must(t, err)
		for i := range images {
			alone, err := tower.Encode(images[i : i+1])
			must(t, err)
			if !bytes.Equal(alone[0], together[i]) {
				t.Fatalf("%s: image %d, of %v, has other features alone", family, i, images[i].Grid)
			}
		}
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestTowersRefuseWhatDoesNotFit(t *testing.T) {
	backend, dir := modeltest.CPU(t), modeltest.Read(t, "qwen2_5_vl").Dir
	for config, want := range map[string]string{
		`{"model_type": "llava"}`: `"llava" has no supported vision tower`,
		`{"model_type": "qwen2_5_vl", "vision_config": {"num_heads": 0}}`:      "number of heads is 0",
		`{"model_type": "qwen2_5_vl", "vision_config": {"window_size": 3}}`:    "window_size is 3",
		`{"model_type": "qwen2_5_vl", "vision_config": {"hidden_act": "elu"}}`: `"elu" is not supported`,
		`{"model_type": "idefics3", "vision_config": {"patch_size": 0}}`:       "patch_size is 0",
		`{"model_type": "idefics3", "scale_factor": 4}`:                        "does not divide the 7 patches",
	} {
		_, err := encoder.ParseTower([]byte(config))
		refused(t, err, want)
	}
	for change, want := range map[[2]string]string{
		{`"depth": 2`, `"depth": 1`}:                           "has no place for",
		{`"depth": 2`, `"depth": 3`}:                           "visual.blocks.2.attn.qkv.weight is missing",
		{`"intermediate_size": 44`, `"intermediate_size": 48`}: "has shape [44 32], but the config asks for [48 32]",
	} {
		config := strings.Replace(string(configIn(t, dir)), change[0], change[1], 1)
		refused(t, planTower(t, backend, []byte(config), kernels.F32).Load(dir), want)
	}
	tower := loadTower(t, backend, dir, kernels.F32)
	for g, want := range map[encoder.Grid]string{{Rows: 3, Cols: 2}: "whole cells", {Rows: 64, Cols: 64}: "planned for", {Rows: 2, Cols: 2}: "has 0 values"} {
		_, err := tower.Encode([]encoder.Image{{Grid: g}})
		refused(t, err, want)
	}
}
