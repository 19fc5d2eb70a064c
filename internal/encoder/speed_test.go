package encoder_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"pathfinder/internal/device"
	"pathfinder/internal/encoder"
	"pathfinder/internal/safetensors"
	"pathfinder/kernels"
)

// The published towers' shapes, at any depth.
const (
	qwenConfig = `{"model_type": "qwen2_5_vl", "vision_config": {"depth": %d, "hidden_size": 1280, "fullatt_block_indexes": [1]}}`
	smolConfig = `{"model_type": "idefics3", "scale_factor": 4, "text_config": {"hidden_size": 576}, "vision_config":
		{"num_hidden_layers": %d, "hidden_size": 768, "num_attention_heads": 12, "image_size": 512, "patch_size": 16}}`
)

// randomWeights are the same at each call, and keep activations near 1.
func randomWeights(_ string, shape []int) (safetensors.Tensor, bool) {
	n := 1
	for _, size := range shape {
		n *= size
	}
	values, random := make([]float32, n), rand.New(rand.NewPCG(1, uint64(n)))
	bound := float32(math.Sqrt(3 * float64(shape[0]) / float64(n)))
	for i := range values {
		values[i] = (2*random.Float32() - 1) * bound
	}
	return safetensors.Tensor{DType: "F32", Shape: shape, Data: kernels.Cast[byte](values)}, true
}

// BenchmarkTowers times an image of 1,024 patches on the best device. Qwen2.5-VL's
// tower has a quarter of its layers: seven with windows, and one without.
func BenchmarkTowers(b *testing.B) {
	choice, err := device.Choose("auto", "bf16")
	must(b, err)
	backend, err := choice.Open()
	must(b, err)
	defer backend.Close()
	const n = 1024
	for _, c := range []struct {
		name, config string
		products     int
	}{
		{"SmolVLM", fmt.Sprintf(smolConfig, 12), n * (12*768*(4*768+2*3072+2*n) + 768*768 + 768*576)},
		{"Qwen2.5-VL", fmt.Sprintf(qwenConfig, 8), n * 1280 * (8*(4*1280+3*3420) + 2*(7*64+n) + 1176 + 5120 + 3584)},
	} {
		b.Run(c.name, func(b *testing.B) {
			tower := planTower(b, backend, []byte(c.config), kernels.BF16)
			must(b, tower.LoadFrom(randomWeights))
			images := []encoder.Image{noise(tower.Config, encoder.Grid{Rows: 32, Cols: 32})}
			_, err := tower.Encode(images)
			for must(b, err); b.Loop(); {
				_, err = tower.Encode(images)
				must(b, err)
			}
			b.ReportMetric(2*float64(c.products*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
	}
}
