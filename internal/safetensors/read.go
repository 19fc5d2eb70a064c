// Package safetensors reads and writes Hugging Face's weight files.
package safetensors

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A model folder holds its weights in one file, or in shards that an index names.
const (
	WeightsName = "model.safetensors"
	IndexName   = "model.safetensors.index.json"
)

// Tensor is a view of a mapped file.
type Tensor struct {
	DType string // as the format spells it: "F32", "BF16", …
	Shape []int
	Data  []byte // little-endian, row-major, read-only, and valid until Close
}

// File is the tensors of one file, or of all of a model's shards.
type File struct {
	tensors  map[string]Tensor
	mappings [][]byte
}

// Open maps a safetensors file, or the weights in a model folder, into memory.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f := new(File)
	if info.IsDir() {
		f.tensors, err = f.mapFolder(path)
	} else {
		f.tensors, err = f.mapFile(path)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Tensor returns the tensor of that name.
func (f *File) Tensor(name string) (Tensor, bool) {
	t, ok := f.tensors[name]
	return t, ok
}

// Names returns the name of every tensor, sorted.
func (f *File) Names() []string {
	return slices.Sorted(maps.Keys(f.tensors))
}

// Close unmaps the file. No tensor's Data may be used afterwards.
func (f *File) Close() error {
	var err error
	for _, mapping := range f.mappings {
		err = errors.Join(err, unix.Munmap(mapping))
	}
	*f = File{}
	return err
}

// Index maps the name of each tensor to the file name of its shard.
type Index map[string]string

// ReadIndex reads the index of a sharded model's folder.
func ReadIndex(dir string) (Index, error) {
	path := filepath.Join(dir, IndexName)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var index struct {
		WeightMap Index `json:"weight_map"`
	}
	if err := json.Unmarshal(text, &index); err != nil {
		return nil, damaged(path, err)
	}
	if len(index.WeightMap) == 0 {
		return nil, fmt.Errorf("%s: weight_map names no tensors", path)
	}
	for _, shard := range index.WeightMap.Shards() {
		if !filepath.IsLocal(shard) {
			return nil, fmt.Errorf("%s: shard %q lies outside the model's folder", path, shard)
		}
	}
	return index.WeightMap, nil
}

// Shards returns the file names in the index, sorted.
func (x Index) Shards() []string {
	return slices.Compact(slices.Sorted(maps.Values(x)))
}

// mapFolder prefers the single file to an index, as transformers does.
func (f *File) mapFolder(dir string) (map[string]Tensor, error) {
	tensors, err := f.mapFile(filepath.Join(dir, WeightsName))
	if !errors.Is(err, fs.ErrNotExist) {
		return tensors, err
	}
	index, err := ReadIndex(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s holds no weights: it has neither %s nor %s. From another format, transformers' save_pretrained writes them", dir, WeightsName, IndexName)
	}
	if err != nil {
		return nil, err
	}
	return f.mapShards(dir, index)
}

func (f *File) mapShards(dir string, index Index) (map[string]Tensor, error) {
	shards := make(map[string]map[string]Tensor)
	for _, shard := range index.Shards() {
		tensors, err := f.mapFile(filepath.Join(dir, shard))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, damaged(dir, fmt.Errorf("it lacks %s, which %s names", shard, IndexName))
		} else if err != nil {
			return nil, err
		}
		shards[shard] = tensors
	}
	tensors := make(map[string]Tensor, len(index))
	for _, name := range slices.Sorted(maps.Keys(index)) {
		t, ok := shards[index[name]][name]
		if !ok {
			return nil, damaged(filepath.Join(dir, index[name]), fmt.Errorf("it lacks tensor %q, which %s places there", name, IndexName))
		}
		tensors[name] = t
	}
	return tensors, nil
}

func (f *File) mapFile(path string) (map[string]Tensor, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() // the mapping outlives the descriptor
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() == 0 {
		return nil, damaged(path, errors.New("the file is cut off: it is empty"))
	}
	mapping, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %s into memory: %w", path, err)
	}
	f.mappings = append(f.mappings, mapping)
	tensors, err := parse(mapping)
	if err != nil {
		return nil, damaged(path, err)
	}
	return tensors, nil
}

// ErrDamaged marks weights that are not whole. What mends them depends on where they came from.
var ErrDamaged = errors.New("damaged weights")

type damage struct{ error }

func (damage) Is(target error) bool { return target == ErrDamaged }

func damaged(path string, err error) error { return damage{fmt.Errorf("%s: %w", path, err)} }
