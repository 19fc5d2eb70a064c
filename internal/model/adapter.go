package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pathfinder/internal/safetensors"
	"pathfinder/internal/weights"
	"pathfinder/kernels"
)

// LoRA is the shape of an adapter.
type LoRA struct {
	Rank    int     `json:"r"`
	Alpha   float64 `json:"lora_alpha"`
	Dropout float64 `json:"lora_dropout"`
}

func (l LoRA) scale() float32 { return float32(l.Alpha / float64(l.Rank)) }

// Adapter adds scale * up × down to every linear of every layer.
type Adapter struct {
	LoRA
	backend kernels.Backend
	params  *weights.Set
	factors []factors // by linear.index
	seed    kernels.Stream
}

// factors stacks PEFT's A and B of a linear's modules.
type factors struct {
	down *Param // [modules*rank, in]
	up   *Param // [out, rank]
}

const (
	adapterConfigName  = "adapter_config.json"
	adapterWeightsName = "adapter_model.safetensors"
	downKey            = "base_model.model.%s.lora_A.weight"
	upKey              = "base_model.model.%s.lora_B.weight"
	maxRank            = 1 << 12
)

func (m *Model) newAdapter(lora LoRA) *Adapter {
	a := &Adapter{LoRA: lora, backend: m.Backend, params: weights.NewSet(m.Precision)}
	for _, l := range m.linears {
		a.factors = append(a.factors, factors{
			down: a.params.Matrix(l.weight.Value.Cols, l.named(downKey, lora.Rank)...),
			up:   a.params.Matrix(lora.Rank, l.named(upKey, 0)...),
		})
	}
	return a
}

// AddAdapter plans a new adapter to train, before Load. It starts as no change.
func (m *Model) AddAdapter(lora LoRA, seed kernels.Stream) *Adapter {
	m.trained = m.newAdapter(lora)
	m.trained.seed = seed
	return m.trained
}

// Adapted reports whether the model has an adapter to train.
func (m *Model) Adapted() bool { return m.trained != nil }

// initialize draws each down uniformly from ±1/√in, as PEFT does.
func (a *Adapter) initialize() {
	for i, f := range a.factors {
		t, stream := f.down.Value, a.seed.Fork(uint64(i))
		values, bound := make([]float32, t.Len()), float32(1/math.Sqrt(float64(t.Cols)))
		for j := range values {
			values[j] = (2*stream.Uniform(j) - 1) * bound
		}
		kernels.WriteFloats(a.backend, t, values)
	}
}

// adapterConfig is the part of PEFT's file that decides what an adapter computes.
type adapterConfig struct {
	LoRA
	Type         string         `json:"peft_type"`
	Task         string         `json:"task_type"`
	Base         string         `json:"base_model_name_or_path,omitempty"`
	Revision     string         `json:"revision,omitempty"`
	Targets      any            `json:"target_modules"`
	Stabilized   bool           `json:"use_rslora"`
	AlphaPattern map[string]any `json:"alpha_pattern,omitempty"`
}

func readAdapterConfig(dir string) (LoRA, error) {
	path := filepath.Join(dir, adapterConfigName)
	data, err := os.ReadFile(path)
	if err != nil {
		return LoRA{}, err
	}
	var c adapterConfig
	if err := json.Unmarshal(data, &c); err != nil {
		return LoRA{}, fmt.Errorf("%s: %w", path, err)
	}
	if c.Type != "LORA" || c.Rank < 1 || c.Rank > maxRank || c.Alpha <= 0 || len(c.AlphaPattern) > 0 {
		return LoRA{}, fmt.Errorf("%s: only a LoRA with one positive alpha and one rank, up to %d, is supported", path, maxRank)
	}
	if c.Stabilized {
		c.Alpha *= math.Sqrt(float64(c.Rank))
	}
	return c.LoRA, nil
}

// Read fills a loaded adapter from a PEFT folder. A module that the folder
// leaves out is not adapted, but a key that matches no module is an error.
func (a *Adapter) Read(dir string) error {
	path := filepath.Join(dir, adapterWeightsName)
	file, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	tensors := published(file)
	if name, ok := a.params.Unknown(slices.Sorted(maps.Keys(tensors)), func(string) bool { return false }); ok {
		return fmt.Errorf("%s: %s matches no linear of the model's layers", path, name)
	}
	partner := strings.NewReplacer("lora_A", "lora_B", "lora_B", "lora_A")
	err = a.params.Fill(a.backend, func(name string, shape []int) (safetensors.Tensor, bool) {
		if t, ok := tensors[name]; ok {
			return t, true
		}
		_, half := tensors[partner.Replace(name)]
		return safetensors.Tensor{DType: "F32", Shape: shape, Data: make([]byte, 4*shape[0]*shape[1])}, !half
	})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
