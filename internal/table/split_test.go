package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func transcript(next grid) (rows []string) {
	for {
		row, err := next()
		if rows = append(rows, fmt.Sprintf("%d %q %v %v", row.line, row.cells, row.problem, err)); err != nil {
			return rows
		}
	}
}

func TestSplittingGivesWhatEncodingCSVDoes(t *testing.T) {
	pieces := []string{",", ",", "\t", "\n", "\r\n", "\r", " ", "\u00a0", "\xff", "a", "é", `"`, `,"",`, ",\"a\"\"\r\n,\"\n", "\n\"b\n\"\t", `, "c",`}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 3000 {
		var text strings.Builder
		if i%300 < 2 { // so that the rest lies across two blocks
			text.WriteString(strings.Repeat("x", chunkBytes-random.IntN(20)) + "\n")
		}
		for range random.IntN(24) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		delimiter := ",\t"[i%2]
		got := transcript(splitGrid(strings.NewReader(text.String()), delimiter))
		if want := transcript(csvGrid(strings.NewReader(text.String()), rune(delimiter), 0, 0)); !slices.Equal(got, want) {
			t.Fatalf("%q gives\n%.200q, not\n%.200q", strings.TrimLeft(text.String(), "x"), got, want)
		}
	}
}
