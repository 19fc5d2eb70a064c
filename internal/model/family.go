package model

import (
	"strings"

	"pathfinder/internal/encoder"
	"pathfinder/internal/safetensors"
)

// family says where a kind of model keeps its decoder.
type family struct {
	decoder string // the model_type that the decoder has on its own
	files   string // what its tensors' names start with, as published
	modules string // what its modules' names start with in transformers, and so in PEFT
	sees    bool
}

var families = map[string]family{
	"llama":      {"llama", "model.", "model.", false},
	"qwen2":      {"qwen2", "model.", "model.", false},
	"qwen3":      {"qwen3", "model.", "model.", false},
	"qwen2_5_vl": {"qwen2", "model.", "model.language_model.", true},
	"idefics3":   {"llama", "model.text_model.", "model.text_model.", true},
}

// Sees reports whether the model has a vision tower.
func (c Config) Sees() bool { return c.family.sees }

// Qwen2.5-VL's tensors are also met under the names of their modules.
var republish = strings.NewReplacer("model.language_model.", "model.", "model.visual.", "visual.")

// published returns a file's tensors, under the names that they were published with.
func published(file *safetensors.File) map[string]safetensors.Tensor {
	tensors := map[string]safetensors.Tensor{}
	for _, name := range file.Names() {
		tensors[republish.Replace(name)], _ = file.Tensor(name)
	}
	return tensors
}

func (c Config) inTower(name string) bool { return c.Sees() && encoder.InTower(name) }

// Tower returns the vision tower's tensors in a model's file, by their published names.
func (c Config) Tower(file *safetensors.File) map[string]safetensors.Tensor {
	tensors := published(file)
	for name := range tensors {
		if !c.inTower(name) {
			delete(tensors, name)
		}
	}
	return tensors
}
