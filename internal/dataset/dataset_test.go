package dataset_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
)

func init() { _ = flag.Set("rapid.seed", "1") }

type row struct {
	reasoning.Item
	*reasoning.Graph
	Score *float64 `json:"score"`
	Done  bool     `json:"done"`
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// canonical names rows so that nil and empty lists look alike.
func canonical(rows []row) []dataset.Digest {
	digests := []dataset.Digest{}
	for _, r := range rows {
		digests = append(digests, dataset.Hash(r))
	}
	return digests
}

func save(t *testing.T, data []byte) (path, hash string) {
	path = filepath.Join(t.TempDir(), "shard.parquet")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path, dataset.Digest(sha256.Sum256(data)).String()
}

func TestRowsSurviveDroppingAndParquet(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rows := rapid.SliceOfN(rapid.Make[row](), 1, 6).Draw(r, "rows")
		var dropped []int
		var want []row
		for i := range rows {
			if i > 0 && rapid.Bool().Draw(r, "drop") {
				dropped = append(dropped, i)
			} else {
				want = append(want, rows[i])
			}
		}
		data := must(dataset.Marshal(must(dataset.Without(dataset.Encode(rows), dropped))))
		path, hash := save(t, data)
		back := must(dataset.ReadShard(t.Context(), path, hash))
		if got := must(dataset.Decode[row](back)); !slices.Equal(canonical(got), canonical(want)) {
			r.Fatalf("got %+v\nwant %+v", got, want)
		}
		// A resumed run reads from disk what an unbroken one has in memory.
		again := must(dataset.Marshal(dataset.SchemaOf[row]().Join(back)))
		if !bytes.Equal(again, data) || !bytes.Equal(must(dataset.Marshal(dataset.Encode(want))), data) {
			r.Fatal("the same rows gave other bytes")
		}
	})
}

func TestShardOfManyBatchesIsReadWhole(t *testing.T) {
	rows := make([]row, 9000)
	for i := range rows {
		rows[i].ID, rows[i].Options = fmt.Sprint(i), []reasoning.Option{{Text: fmt.Sprint(i)}}
	}
	path, hash := save(t, must(dataset.Marshal(dataset.Encode(rows))))
	got := must(dataset.Decode[row](must(dataset.ReadShard(t.Context(), path, hash))))
	if !slices.Equal(canonical(got), canonical(rows)) {
		t.Error("the rows differ")
	}
}

func TestAbsentColumns(t *testing.T) {
	items := dataset.Encode([]reasoning.Item{{ID: "a"}})
	if _, err := dataset.Decode[row](items); err == nil || !strings.Contains(err.Error(), `"done"`) {
		t.Errorf("a missing column gave %v", err)
	}
	got := must(dataset.Decode[row](dataset.SchemaOf[row]().Join(items)))
	if got[0].ID != "a" || got[0].Graph != nil || got[0].Score != nil {
		t.Errorf("null columns gave %+v", got[0])
	}
	if want := "id kind question options answer description reasoning images done"; strings.Join(dataset.Required[row](), " ") != want {
		t.Errorf("required: %v", dataset.Required[row]())
	}
	type numbered struct {
		ID int `json:"id"`
	}
	if _, err := dataset.Decode[numbered](items); err == nil {
		t.Error("text was read as a number")
	}
}

func TestDamageIsNoticed(t *testing.T) {
	_, hash := save(t, must(dataset.Marshal(dataset.Encode([]row{{Done: true}}))))
	path, _ := save(t, must(dataset.Marshal(dataset.Encode([]row{{Done: false}}))))
	if _, err := dataset.ReadShard(t.Context(), path, hash); !errors.Is(err, dataset.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestHashSeesWhereFieldsEnd(t *testing.T) {
	if dataset.Hash(reasoning.Option{Label: "ab", Text: "c"}) == dataset.Hash(reasoning.Option{Label: "a", Text: "bc"}) {
		t.Error("unlike rows hash alike")
	}
}

func TestShardsEndAtTheByteCap(t *testing.T) {
	var c dataset.Cutter
	big := strings.Repeat("x", 3<<20)
	if got := []bool{c.EndsShard(big), c.EndsShard(big), c.EndsShard(big)}; !slices.Equal(got, []bool{false, true, false}) {
		t.Errorf("cuts: %v", got)
	}
}

func TestRowPrintsInOrder(t *testing.T) {
	type traced struct {
		Trace string          `json:"trace"`
		Meta  json.RawMessage `json:"meta"`
		Nodes []int           `json:"nodes"`
		Step  *float64        `json:"step"`
	}
	o := dataset.Row(dataset.Encode([]traced{{Trace: "<a>\n\x1b", Meta: []byte(`{"k":1}`), Nodes: []int{1, 2}}}), 0)
	if got, want := string(must(o.MarshalJSON())), `{"trace":"<a>\n\u001b","meta":{"k":1},"nodes":[1,2],"step":null}`; got != want {
		t.Errorf("got %s", got)
	}
	if got, want := o.Text(), "trace  <a>\n       \uFFFD\nmeta   {\"k\":1}\nnodes  1\n       2\n"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestManifestIsChecked(t *testing.T) {
	for text, want := range map[string]string{
		`{"format": 2}`: "has format 2",
		`{"format": 1, "shards": [{"name": "../x.parquet"}]}`: "outside its folder",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, dataset.ManifestFile), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := dataset.ReadManifest(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
