package safetensors

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"testing"

	"pathfinder/internal/fuzztest"
)

func FuzzHeader(f *testing.F) {
	f.Add(`{"__metadata__": {"format": "pt"}, "b": {"dtype": "BF16", "shape": [1, 2], "data_offsets": [0, 4]}, "a": {"dtype": "U8", "shape": [], "data_offsets": [4, 5]}}`, "12345")
	f.Add(`{"a": {"dtype": "F32", "shape": [4611686018427387904, 0], "data_offsets": [0, 0]}}`, "")
	f.Add(`{"a": {"dtype": "U8", "shape": [1000000000], "data_offsets": [0, 1000000000]}}`, "cut")
	f.Fuzz(func(t *testing.T, header, data string) {
		file := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), []byte(data))
		var tensors map[string]Tensor
		var err error
		if fuzztest.Within(t, 4<<20+1000*len(file), func() { tensors, err = parse(file) }); err != nil {
			return
		}
		if _, err := parse(file[:len(file)-1]); err == nil {
			t.Fatal("it is read without its last byte")
		}
		var specs []Spec
		for name, tensor := range tensors {
			specs = append(specs, Spec{Name: name, DType: tensor.DType, Shape: tensor.Shape})
		}
		var written bytes.Buffer
		if err := Write(&written, specs, func(i int) ([]byte, error) { return tensors[specs[i].Name].Data, nil }); err != nil {
			t.Fatal(err)
		}
		again, err := parse(written.Bytes())
		same := func(a, b Tensor) bool {
			return a.DType == b.DType && slices.Equal(a.Shape, b.Shape) && bytes.Equal(a.Data, b.Data)
		}
		if err != nil || !maps.EqualFunc(again, tensors, same) {
			t.Fatalf("%v reads back as %v, %v", tensors, again, err)
		}
	})
}
