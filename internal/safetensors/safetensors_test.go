package safetensors

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// file lays out a safetensors file by hand.
func file(header, data string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + data
}

// byteFile holds one tensor of one byte.
func byteFile(name, data string) string {
	return file(`{"`+name+`":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}`, data)
}

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestWrittenTensorsReadBackAligned(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		names := rapid.SliceOfDistinct(rapid.StringN(1, 8, -1), rapid.ID).Draw(r, "names")
		var specs []Spec
		var contents [][]byte
		for _, name := range names {
			dtype := rapid.SampledFrom(slices.Sorted(maps.Keys(elementSizes))).Draw(r, "dtype")
			shape := rapid.SliceOfN(rapid.IntRange(0, 3), 0, 3).Draw(r, "shape")
			size := elementSizes[dtype]
			for _, dim := range shape {
				size *= dim
			}
			specs = append(specs, Spec{name, dtype, shape})
			contents = append(contents, rapid.SliceOfN(rapid.Byte(), size, size).Draw(r, "data"))
		}
		var out bytes.Buffer
		var reused []byte
		err := Write(&out, specs, func(i int) ([]byte, error) {
			reused = append(reused[:0], contents[i]...)
			return reused, nil
		})
		if err != nil {
			r.Fatal(err)
		}

		f, err := Open(folder(t, map[string]string{WeightsName: out.String()}))
		if err != nil {
			r.Fatal(err)
		}
		defer f.Close()
		if want := slices.Sorted(slices.Values(names)); !slices.Equal(f.Names(), want) {
			r.Fatalf("names %q, want %q", f.Names(), want)
		}
		for i, spec := range specs {
			got, _ := f.Tensor(spec.Name)
			if got.DType != spec.DType || !slices.Equal(got.Shape, spec.Shape) || !bytes.Equal(got.Data, contents[i]) {
				r.Fatalf("read %v, wrote %v %v", got, spec, contents[i])
			}
			if len(got.Data) > 0 && uintptr(unsafe.Pointer(&got.Data[0]))%uintptr(elementSizes[got.DType]) != 0 {
				r.Fatalf("%v is not aligned", spec)
			}
		}
	})
}

func TestWriteFollowsTheFormat(t *testing.T) {
	var out bytes.Buffer
	err := Write(&out, []Spec{{"step", "BF16", nil}}, func(int) ([]byte, error) { return []byte("ab"), nil })
	want := file(`{"__metadata__":{"format":"pt"},"step":{"dtype":"BF16","shape":[],"data_offsets":[0,2]}}`, "ab")
	if err != nil || out.String() != want {
		t.Errorf("wrote %q, %v; want %q", out.String(), err, want)
	}
}

func TestWriteRefusesMistakes(t *testing.T) {
	for want, specs := range map[string][]Spec{
		`"a" is used twice`:                     {{"a", "U8", nil}, {"a", "U8", nil}},
		`unsupported type "Q4"`:                 {{"a", "Q4", nil}},
		`"a": got 1 bytes, but F32 [2] needs 8`: {{"a", "F32", []int{2}}},
	} {
		wantError(t, Write(io.Discard, specs, func(int) ([]byte, error) { return []byte{0}, nil }), want)
	}
	err := Write(io.Discard, []Spec{{"a", "U8", nil}}, func(int) ([]byte, error) { return nil, io.ErrClosedPipe })
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, want the callback's error", err)
	}
}

func TestOpenJoinsShards(t *testing.T) {
	f, err := Open(folder(t, map[string]string{
		IndexName:       `{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}`,
		"1.safetensors": byteFile("a", "x"),
		"2.safetensors": byteFile("b", "y"),
	}))
	if err != nil {
		t.Fatal(err)
	}
	a, _ := f.Tensor("a")
	b, _ := f.Tensor("b")
	if got := string(a.Data) + string(b.Data); got != "xy" {
		t.Errorf("read %q, want xy", got)
	}
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	if _, ok := f.Tensor("a"); ok {
		t.Error("a closed file handed out unmapped memory")
	}
}

func TestOpenNoticesEveryCut(t *testing.T) {
	whole := byteFile("a", "x")
	for n := range len(whole) {
		_, err := Open(filepath.Join(folder(t, map[string]string{"w": whole[:n]}), "w"))
		wantError(t, err, "w: the file is cut off")
	}
}

func TestOpenNamesWhatIsWrongWithAFile(t *testing.T) {
	one := func(record string) string { return file(`{"a":{`+record+`}}`, "1234") }
	for want, content := range map[string]string{
		`not a safetensors file: it starts with "<!doctype`: "<!doctype html>",
		"run git lfs pull":                 "version https://git-lfs.github.com/spec/v1\n",
		"the header is damaged":            file(`{"a":`, ""),
		`header of tensor "a" is damaged`:  one(`"shape":"4"`),
		`unsupported type "Q4"`:            one(`"dtype":"Q4","shape":[4],"data_offsets":[0,4]`),
		"impossible shape [-4]":            one(`"dtype":"U8","shape":[-4],"data_offsets":[0,-4]`),
		"impossible shape [4294967296 ":    one(`"dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,0]`),
		"has 4 bytes, but F32 [2] needs 8": one(`"dtype":"F32","shape":[2],"data_offsets":[0,4]`),
		`"a" starts at byte 2`:             one(`"dtype":"U8","shape":[2],"data_offsets":[2,4]`),
		"2 bytes after its last tensor":    byteFile("a", "xyz"),
	} {
		_, err := Open(folder(t, map[string]string{WeightsName: content}))
		wantError(t, err, want)
	}
}

func TestOpenNamesWhatIsWrongWithAFolder(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"holds no weights":            {"pytorch_model.bin": ""},
		"weight_map names no tensors": {IndexName: `{}`},
		"outside the model's folder":  {IndexName: `{"weight_map": {"a": "../1"}}`},
		"it lacks 1, which":           {IndexName: `{"weight_map": {"a": "1"}}`},
		`1: it lacks tensor "b"`:      {IndexName: `{"weight_map": {"b": "1"}}`, "1": byteFile("a", "x")},
	} {
		_, err := Open(folder(t, files))
		wantError(t, err, want)
	}
}
