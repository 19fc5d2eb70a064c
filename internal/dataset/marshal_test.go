package dataset_test

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pathfinder/internal/dataset"
)

type nestedLeaf struct {
	Flag  *bool     `json:"flag"`
	Sizes []*int    `json:"sizes"`
	Score *float32  `json:"score"`
	Notes *[]string `json:"notes"`
}

type nestedRow struct {
	Text   *string        `json:"text"`
	One    *nestedLeaf    `json:"one"`
	Many   *[]*nestedLeaf `json:"many"`
	Tables [][]bool       `json:"tables"`
}

func printed(t rapid.TB, b dataset.Batch) (rows []string) {
	for i := range int(b.NumRows()) {
		text, err := json.Marshal(dataset.Row(b, i))
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, string(text))
	}
	return rows
}

func checkReadBack(t rapid.TB, b dataset.Batch) {
	data, err := dataset.Marshal(b)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for read, err := range dataset.ScanParquet(context.Background(), bytes.NewReader(data)) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, printed(t, read)...)
	}
	if want := printed(t, b); strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Fatalf("wrote %.2000q\nread %.2000q", want, got)
	}
}

func TestArrowReadsAnyNestingThatWeWrite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := dataset.Encode(rapid.SliceOfN(rapid.Make[nestedRow](), 0, 6).Draw(t, "rows"))
		checkReadBack(t, b.NewSlice(rapid.Int64Range(0, b.NumRows()).Draw(t, "from"), b.NumRows()))
	})
}

func TestAColumnOfSeveralPages(t *testing.T) {
	rows := make([]nestedRow, 9)
	for i := range rows {
		rows[i].One = &nestedLeaf{Notes: &[]string{strings.Repeat(string(rune('a'+i)), 300<<10), ""}}
	}
	checkReadBack(t, dataset.Encode(rows))
}
