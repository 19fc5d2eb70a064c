package model_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/x448/float16"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/safetensors"
	"pathfinder/kernels"
	"pathfinder/kernels/ref"
)

// rewritten returns the adapted model with each of the adapter's tensors passed
// through change, which drops one by returning no name.
func rewritten(t *testing.T, f *modeltest.Fixture, change func(name string, tensor *safetensors.Tensor) string) *model.Model {
	const weights = "adapter_model.safetensors"
	files := edited(t, f, "config.json", "{", "{")
	from, err := safetensors.Open(filepath.Join(f.Adapted().Adapter, weights))
	modeltest.Must(t, err)
	defer from.Close()
	var specs []safetensors.Spec
	var data [][]byte
	for _, name := range from.Names() {
		tensor, _ := from.Tensor(name)
		if name = change(name, &tensor); name != "" {
			specs, data = append(specs, safetensors.Spec{Name: name, DType: tensor.DType, Shape: tensor.Shape}), append(data, tensor.Data)
		}
	}
	to, err := os.Create(filepath.Join(files.Adapter, weights))
	modeltest.Must(t, err)
	defer to.Close()
	modeltest.Must(t, safetensors.Write(to, specs, func(i int) ([]byte, error) { return data[i], nil }))
	return modeltest.Plan(t, ref.Backend{}, files, kernels.F32)
}

func TestAdaptersAsOthersSaveThem(t *testing.T) {
	f := modeltest.Read(t, "llama")
	logits := func(change func(string, *safetensors.Tensor) string) []float32 {
		m := rewritten(t, f, change)
		modeltest.Must(t, m.Load())
		return modeltest.Logits(t, m, f.Samples[0].Batch())
	}
	modeltest.Near(t, "the other key layout", logits(func(name string, _ *safetensors.Tensor) string {
		return strings.Replace(name, ".layers.", ".language_model.layers.", 1)
	}), f.Tensor(t, "lora_logits"), 1e-4)

	modeltest.Near(t, "F16", logits(func(name string, tensor *safetensors.Tensor) string {
		var halves []float16.Float16
		for _, v := range kernels.Cast[float32](tensor.Data) {
			halves = append(halves, float16.Fromfloat32(v))
		}
		tensor.DType, tensor.Data = "F16", kernels.Cast[byte](halves)
		return name
	}), f.Tensor(t, "lora_logits"), 1e-2)

	without := func(part string) func(string, *safetensors.Tensor) string {
		return func(name string, _ *safetensors.Tensor) string {
			return map[bool]string{false: name}[strings.Contains(name, part)]
		}
	}
	modeltest.Near(t, "attention only", logits(without("mlp")), logits(func(name string, tensor *safetensors.Tensor) string {
		if strings.Contains(name, "mlp") {
			tensor.Data = make([]byte, len(tensor.Data))
		}
		return name
	}), 0)

	if err := rewritten(t, f, without("k_proj.lora_B")).Load(); err == nil || !strings.Contains(err.Error(), "k_proj.lora_B.weight is missing") {
		t.Errorf("half a module gave %v", err)
	}
}

func TestAStabilizedAdapterIsScaledByTheRootOfItsRank(t *testing.T) {
	const config = "adapter/adapter_config.json"
	f := modeltest.Read(t, "llama")
	logits := func(files model.Files) []float32 {
		return modeltest.Logits(t, modeltest.Load(t, ref.Backend{}, files, kernels.F32), f.Samples[0].Batch())
	}
	modeltest.Near(t, "logits", logits(edited(t, f, config, `"use_rslora": false`, `"use_rslora": true`)),
		logits(edited(t, f, config, `"lora_alpha": 8`, `"lora_alpha": 16`)), 0)
}
