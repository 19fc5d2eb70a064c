package safetensors

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestReleaseLosesNothing(t *testing.T) {
	want := bytes.Repeat([]byte{1, 2, 3, 4}, 1<<16)
	header := fmt.Appendf(nil, `{"w":{"dtype":"F32","shape":[%d],"data_offsets":[0,%d]}}`, len(want)/4, len(want))
	path := filepath.Join(t.TempDir(), WeightsName)
	if err := os.WriteFile(path, slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header, want), 0o666); err != nil {
		t.Fatal(err)
	}
	file, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	mapped, _ := file.Tensor("w")
	for name, tensor := range map[string]Tensor{"the file's": mapped, "another": {Data: slices.Clone(want)}} {
		file.Release(tensor)
		if !bytes.Equal(tensor.Data, want) {
			t.Errorf("%s tensor changed", name)
		}
	}
	file.Release(Tensor{})
}
