package model

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pathfinder/internal/safetensors"
	"pathfinder/internal/weights"
	"pathfinder/kernels"
)

// A folder saved with LoRA holds merged weights for other tools, and beside them
// the two halves that it is loaded from.
const (
	baseFolder    = "base"
	adapterFolder = "adapter"
)

// Files says where a model is.
type Files struct {
	Base    string // a Hugging Face model folder
	Adapter string // a PEFT folder, or ""
	Hub     string // Base's id on the Hub, with any @revision, if known
}

// Locate finds the model in a folder.
func Locate(dir string) Files {
	split := Files{Base: filepath.Join(dir, baseFolder), Adapter: filepath.Join(dir, adapterFolder)}
	if _, err := os.Stat(filepath.Join(split.Base, ConfigName)); err == nil {
		return split
	}
	return Files{Base: dir}
}

// Open plans the model in files.
func Open(backend kernels.Backend, files Files, precision kernels.DType) (*Model, error) {
	c, err := ReadConfig(files.Base)
	if err != nil {
		return nil, err
	}
	if d := backend.Device(); d.HeadDims != nil && !slices.Contains(d.HeadDims, c.Heads.Dim) {
		return nil, fmt.Errorf("%s has attention heads of size %d, but %s takes only %v", files.Base, c.Heads.Dim, d.Kind, d.HeadDims)
	}
	m := New(backend, c, precision)
	m.files = files
	if files.Adapter != "" {
		lora, err := readAdapterConfig(files.Adapter)
		if err != nil {
			return nil, err
		}
		m.frozen = m.newAdapter(lora)
	}
	return m, nil
}

// Load brings the files of Open to the device.
func (m *Model) Load() error {
	file, err := safetensors.Open(m.files.Base)
	if err != nil {
		return err
	}
	defer file.Close()
	tensors := published(file)
	if name, ok := m.base.Unknown(slices.Sorted(maps.Keys(tensors)), m.isSpare); ok {
		return fmt.Errorf("%s: its weights hold %s, which its %s has no place for", m.files.Base, name, ConfigName)
	}
	err = m.LoadFrom(weights.Source(func(name string, _ []int) (safetensors.Tensor, bool) {
		t, ok := tensors[name]
		return t, ok
	}).Releasing(file))
	if err != nil {
		return fmt.Errorf("%s: %w", m.files.Base, err)
	}
	if m.frozen != nil {
		return m.frozen.Read(m.files.Adapter)
	}
	return nil
}

// LoadFrom takes the model's memory and fills its weights from source.
func (m *Model) LoadFrom(source weights.Source) error {
	for _, set := range m.paramSets() {
		if err := set.Block.Alloc(m.Backend); err != nil {
			return err
		}
	}
	if m.trained != nil {
		m.trained.initialize()
	}
	return m.base.Fill(m.Backend, source)
}
