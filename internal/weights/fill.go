package weights

import (
	"fmt"
	"slices"

	"github.com/x448/float16"

	"pathfinder/internal/safetensors"
	"pathfinder/kernels"
)

// Source returns the tensor of a name, which should have the given shape.
type Source func(name string, shape []int) (safetensors.Tensor, bool)

// Releasing is s, whose tensors lie in file, but lets go of each when the next
// is asked for, so that loading a model does not hold it twice.
func (s Source) Releasing(file *safetensors.File) Source {
	var last safetensors.Tensor
	return func(name string, shape []int) (_ safetensors.Tensor, ok bool) {
		file.Release(last)
		last, ok = s(name, shape)
		return last, ok
	}
}

// Unknown returns one of names that is neither in s nor spare.
func (s *Set) Unknown(names []string, spare func(string) bool) (string, bool) {
	known := map[string]bool{}
	for _, t := range s.Stored() {
		known[t.Name] = true
	}
	i := slices.IndexFunc(names, func(name string) bool { return !known[name] && !spare(name) })
	if i < 0 {
		return "", false
	}
	return names[i], true
}

// Fill uploads every parameter, once s.Block is allocated.
func (s *Set) Fill(backend kernels.Backend, source Source) error {
	for _, want := range s.Stored() {
		got, ok := source(want.Name, want.Shape)
		if !ok {
			return fmt.Errorf("%s is missing from the weights", want.Name)
		}
		if err := Upload(backend, want.Tensor, want.Shape, got); err != nil {
			return fmt.Errorf("%s %w", want.Name, err)
		}
	}
	return backend.Sync()
}

// Upload fills dst from a file's tensor of the given shape, in any float type.
func Upload(backend kernels.Backend, dst kernels.Tensor, shape []int, src safetensors.Tensor) error {
	if !slices.Equal(src.Shape, shape) {
		return fmt.Errorf("has shape %v, but the config asks for %v", src.Shape, shape)
	}
	if src.DType == FileType(dst.DType) {
		backend.Upload(dst, pad(src.Data, shape, dst, dst.DType.Size()))
		return nil
	}
	values, ok := floats(src)
	if !ok {
		return fmt.Errorf("is %s, but must be BF16, F16 or F32", src.DType)
	}
	kernels.WriteFloats(backend, dst, pad(values, shape, dst, 1))
	return nil
}

// pad lays out data of the given shape as dst's, with zeros after its rows and
// columns. An element takes size items of data.
func pad[T any](data []T, shape []int, dst kernels.Tensor, size int) []T {
	if len(data) == dst.Len()*size {
		return data
	}
	rows := 1
	if len(shape) > 1 {
		rows = shape[0]
	}
	padded, width := make([]T, dst.Len()*size), len(data)/rows
	for i := range rows {
		copy(padded[i*dst.Cols*size:], data[i*width:][:width])
	}
	return padded
}

var fileTypes = map[kernels.DType]string{kernels.F32: "F32", kernels.BF16: "BF16"}

// FileType spells a precision as safetensors does.
func FileType(d kernels.DType) string { return fileTypes[d] }

func floats(t safetensors.Tensor) (values []float32, ok bool) {
	for d, name := range fileTypes {
		if t.DType == name {
			return kernels.DecodeFloats(d, t.Data), true
		}
	}
	if t.DType != "F16" {
		return nil, false
	}
	values = make([]float32, len(t.Data)/2)
	for i, half := range kernels.Cast[float16.Float16](t.Data) {
		values[i] = half.Float32()
	}
	return values, true
}
