package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A file is a little-endian length, a JSON header of that length, and the
// tensors' bytes back to back.
const (
	lengthSize    = 8
	maxHeaderSize = 100_000_000 // the format's own limit
	metadataKey   = "__metadata__"
)

var elementSizes = map[string]int{
	"BOOL": 1, "U8": 1, "I8": 1, "F8_E4M3": 1, "F8_E5M2": 1,
	"U16": 2, "I16": 2, "F16": 2, "BF16": 2,
	"U32": 4, "I32": 4, "F32": 4,
	"U64": 8, "I64": 8, "F64": 8,
}

var errPointer = errors.New("the file is only a Git LFS pointer: run git lfs pull")

// entry is a tensor's record in the header.
type entry struct {
	name    string
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"` // counted from the end of the header
}

func (e entry) span() int { return e.Offsets[1] - e.Offsets[0] }

// byteSize returns the number of bytes that the entry's type and shape call for.
func (e entry) byteSize() (int, error) {
	size, ok := elementSizes[e.DType]
	if !ok {
		return 0, fmt.Errorf("tensor %q has the unsupported type %q", e.name, e.DType)
	}
	for _, dim := range e.Shape {
		if dim < 0 || dim > 0 && size > math.MaxInt/dim {
			return 0, fmt.Errorf("tensor %q has the impossible shape %v", e.name, e.Shape)
		}
		size *= dim
	}
	return size, nil
}

// parse returns the tensors of a whole file, as views of it.
func parse(file []byte) (map[string]Tensor, error) {
	header, data, err := splitHeader(file)
	if err != nil {
		return nil, err
	}
	entries, err := decodeHeader(header)
	if err != nil {
		return nil, err
	}
	if err := checkLayout(entries, len(data)); err != nil {
		return nil, err
	}
	tensors := make(map[string]Tensor, len(entries))
	for _, e := range entries {
		tensors[e.name] = Tensor{DType: e.DType, Shape: e.Shape, Data: slices.Clip(data[e.Offsets[0]:e.Offsets[1]])}
	}
	return tensors, nil
}

func splitHeader(file []byte) (header, data []byte, err error) {
	if len(file) < lengthSize {
		return nil, nil, fmt.Errorf("the file is cut off: it has only %d bytes", len(file))
	}
	length, rest := binary.LittleEndian.Uint64(file), file[lengthSize:]
	if bytes.HasPrefix(file, []byte("version https://git-lfs")) {
		return nil, nil, errPointer
	}
	if length > maxHeaderSize {
		return nil, nil, fmt.Errorf("not a safetensors file: it starts with %q", file[:min(len(file), 32)])
	}
	if int(length) > len(rest) {
		return nil, nil, errors.New("the file is cut off inside its header")
	}
	return rest[:length], rest[length:], nil
}

// decodeHeader returns the entries in the order of their data.
func decodeHeader(header []byte) ([]entry, error) {
	var records map[string]json.RawMessage
	if err := json.Unmarshal(header, &records); err != nil {
		return nil, fmt.Errorf("the header is damaged: %w", err)
	}
	delete(records, metadataKey)
	entries := make([]entry, 0, len(records))
	for name, record := range records {
		e := entry{name: name}
		if err := json.Unmarshal(record, &e); err != nil {
			return nil, fmt.Errorf("the header of tensor %q is damaged: %w", name, err)
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int {
		return cmp.Or(slices.Compare(a.Offsets[:], b.Offsets[:]), cmp.Compare(a.name, b.name))
	})
	return entries, nil
}

// checkLayout makes sure that the entries tile the data, with no gap or overlap.
func checkLayout(entries []entry, dataSize int) error {
	end := 0
	for _, e := range entries {
		size, err := e.byteSize()
		if err != nil {
			return err
		}
		if e.Offsets[0] != end {
			return fmt.Errorf("tensor %q starts at byte %d, but the data before it ends at %d", e.name, e.Offsets[0], end)
		}
		if e.Offsets[1] < end || e.span() != size {
			return fmt.Errorf("tensor %q has %d bytes, but %s %v needs %d", e.name, e.span(), e.DType, e.Shape, size)
		}
		end = e.Offsets[1]
	}
	switch {
	case dataSize < end:
		return fmt.Errorf("the file is cut off: it has %d of its %d bytes of data", dataSize, end)
	case dataSize > end:
		return fmt.Errorf("the file has %d bytes after its last tensor", dataSize-end)
	}
	return nil
}
