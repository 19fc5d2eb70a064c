package encoder

import (
	"cmp"
	"fmt"
	"slices"

	"pathfinder/internal/safetensors"
	"pathfinder/internal/weights"
)

// Bytes is the device memory that Load takes, for weights and activations.
func (t *transformer) Bytes() int { return t.params.Block.Size + t.work.Size }

// LoadFrom takes the memory, and fills the weights from source.
func (t *transformer) LoadFrom(source weights.Source) error {
	if d := t.ops.Device(); d.WholeHeadDims != nil && !slices.Contains(d.WholeHeadDims, t.headDim()) {
		return fmt.Errorf("its encoder has attention heads of size %d, but %s takes only %v", t.headDim(), d.Kind, d.WholeHeadDims)
	}
	if err := cmp.Or(t.params.Block.Alloc(t.ops), t.work.Alloc(t.ops)); err != nil {
		return err
	}
	return t.params.Fill(t.ops, source)
}

// load reads the weights in dir. ours gives our name for a tensor of the file,
// and spare says which of those may go unused.
func (t *transformer) load(dir string, ours func(string) string, spare func(string) bool) error {
	file, err := safetensors.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	names, theirs := file.Names(), map[string]string{}
	for i, name := range names {
		names[i] = ours(name)
		theirs[names[i]] = name
	}
	if name, ok := t.params.Unknown(names, spare); ok {
		return fmt.Errorf("%s: its weights hold %s, which its config.json has no place for", dir, theirs[name])
	}
	var source weights.Source = func(name string, _ []int) (safetensors.Tensor, bool) { return file.Tensor(theirs[name]) }
	if err := t.LoadFrom(source.Releasing(file)); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return nil
}

// Free releases the memory. The network can be loaded again.
func (t *transformer) Free() {
	t.params.Block.Free()
	t.work.Free()
}
