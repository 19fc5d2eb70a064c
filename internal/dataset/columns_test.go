package dataset

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestSomeColumnsAreReadAlone(t *testing.T) {
	type node struct {
		Text string `json:"text"`
		Type string `json:"type"`
	}
	type whole struct {
		ID    string `json:"id"`
		Nodes []node `json:"nodes"`
		Steps []int  `json:"steps"`
	}
	type typed struct {
		Type string `json:"type"`
	}
	type part struct {
		Nodes  []typed `json:"nodes"`
		Steps  []int   `json:"steps"`
		Absent *string `json:"absent"`
	}
	data, err := Marshal(Encode([]whole{{"a", []node{{"x", "fact"}, {"y", "rule"}}, []int{3}}, {ID: "b"}}))
	path := filepath.Join(t.TempDir(), "shard")
	if err != nil || os.WriteFile(path, data, 0o666) != nil {
		t.Fatal(err)
	}
	got, err := ReadColumns[part](t.Context(), path, Digest(sha256.Sum256(data)).String())
	if want := []part{{Nodes: []typed{{"fact"}, {"rule"}}, Steps: []int{3}}, {}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
