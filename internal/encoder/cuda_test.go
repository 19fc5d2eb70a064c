//go:build cuda

package encoder_test

import (
	"fmt"
	"testing"

	"pathfinder/internal/encoder"
	"pathfinder/internal/model/modeltest"
	"pathfinder/kernels"
	"pathfinder/kernels/cuda"
)

func openGPU(t *testing.T) kernels.Backend {
	gpu, err := cuda.Open()
	if err != nil {
		t.Fatalf("%v (with no GPU, use make test-cuda)", err)
	}
	t.Cleanup(func() { must(t, gpu.Close()) })
	return gpu
}

func TestGPUTowersAgreeWithTransformers(t *testing.T) {
	gpu := openGPU(t)
	for _, family := range towers {
		tower := loadTower(t, gpu, modeltest.Read(t, family).Dir, kernels.BF16)
		agrees(t, tower, kernels.BF16, readJSON[[]said](t, "testdata/"+family+".json"), 0.03)
	}
}

func TestGPUTowersAgreeWithTheCPUAtTheRealSizes(t *testing.T) {
	gpu := openGPU(t)
	// Heads of 80 channels, an MLP of 3420 and patches of 1176 values.
	configs := []string{`{"model_type": "qwen2_5_vl", "vision_config":
		{"depth": 2, "hidden_size": 160, "num_heads": 2, "out_hidden_size": 60, "fullatt_block_indexes": [1]}}`}
	images := 3
	if gpu.Device().Name != "stand-in" {
		configs, images = append(configs, fmt.Sprintf(qwenConfig, 2), fmt.Sprintf(smolConfig, 2)), 9
	}
	for _, config := range configs {
		encode := func(backend kernels.Backend) (all []float32) {
			tower := planTower(t, backend, []byte(config), kernels.BF16)
			must(t, tower.LoadFrom(randomWeights))
			features, err := tower.Encode(someImages(tower.Config, images))
			must(t, err)
			for _, f := range features {
				all = append(all, kernels.DecodeFloats(kernels.BF16, f)...)
			}
			return all
		}
		modeltest.Within(t, "the output", encode(gpu), encode(modeltest.CPU(t)), 0.02)
	}
}

func TestGPURoBERTaAgreesWithTheCPU(t *testing.T) {
	const dir = "../model/testdata/roberta"
	c, err := encoder.ParseRoBERTa(configIn(t, dir))
	must(t, err)
	texts := [][]int32{{0, 7, 2}, make([]int32, c.Context)}
	for i := range texts[1] {
		texts[1][i] = int32(i * i % c.Vocabulary)
	}
	embed := func(backend kernels.Backend, precision kernels.DType) []float32 {
		roberta := encoder.NewRoBERTa(backend, c, precision, c.Layers())
		defer roberta.Free()
		must(t, roberta.Load(dir))
		rows, err := roberta.Embed(texts)
		must(t, err)
		return append(rows[0], rows[1]...)
	}
	modeltest.Within(t, "the output", embed(openGPU(t), kernels.BF16), embed(modeltest.CPU(t), kernels.F32), 0.02)
}
