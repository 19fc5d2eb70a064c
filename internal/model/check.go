package model

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"pathfinder/internal/safetensors"
	"pathfinder/internal/weights"
	"pathfinder/kernels"
)

// Check fails unless the files hold whole weights that fit c, and an adapter that fits
// them. It reads only their headers, and needs no device.
func (c Config) Check(files Files) error {
	m := New(nil, c, kernels.F32)
	err := checkFile(files.Base, m.base, m.isSpare, true, "its weights do not fit its "+ConfigName)
	if err != nil || files.Adapter == "" {
		return err
	}
	lora, err := readAdapterConfig(files.Adapter)
	if err != nil {
		return err
	}
	return checkFile(filepath.Join(files.Adapter, adapterWeightsName), m.newAdapter(lora).params,
		func(string) bool { return false }, false, "it is not an adapter of "+files.Base)
}

// isSpare tells the tensors that a file may hold beside the decoder's.
func (m *Model) isSpare(name string) bool {
	return name == headName || strings.HasSuffix(name, "rotary_emb.inv_freq") || m.inTower(name)
}

func checkFile(path string, set *weights.Set, spare func(string) bool, needsAll bool, verdict string) error {
	file, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	unfit := func(format string, args ...any) error {
		return fmt.Errorf("%s: %s: %s. Take all the files from one model", path, verdict, fmt.Sprintf(format, args...))
	}
	tensors := published(file)
	for _, want := range set.Stored() {
		switch got, ok := tensors[want.Name]; {
		case !ok && needsAll:
			return unfit("%s is missing", want.Name)
		case ok && !slices.Equal(got.Shape, want.Shape):
			return unfit("%s has shape %v, not %v", want.Name, got.Shape, want.Shape)
		}
	}
	if name, ok := set.Unknown(slices.Sorted(maps.Keys(tensors)), spare); ok {
		return unfit("there is no place for %s", name)
	}
	return nil
}
