package table

import (
	"encoding/csv"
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
		oracle := csv.NewReader(strings.NewReader(text.String()))
		oracle.Comma, oracle.FieldsPerRecord, oracle.TrimLeadingSpace = rune(delimiter), -1, delimiter != '\t'
		want := transcript(func() (gridRow, error) {
			for {
				if cells, err := oracle.Read(); err != nil {
					return gridRow{}, err
				} else if line, _ := oracle.FieldPos(0); anyText(cells) {
					return gridRow{cells: cells, line: line}, nil
				}
			}
		})
		got := transcript(csvGrid(strings.NewReader(text.String()), delimiter))
		if last := len(want) - 1; !strings.HasSuffix(want[last], " EOF") { // only the rows before a fault
			want, got = want[:last], got[:min(last, len(got))]
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q gives\n%.200q, not\n%.200q", strings.TrimLeft(text.String(), "x"), got, want)
		}
	}
}

func TestQuotesAsPeopleTypeThem(t *testing.T) {
	const end, lost = "0 [] <nil> EOF", "0 [] <nil> the row that starts on line 1 has a stray or missing quote, so its end cannot be found"
	stray := "1 [] " + errStrayQuote.Error() + " <nil>"
	for text, want := range map[string][]string{
		"a 5\" needle,the \"thumb\" sign\nb": {`1 ["a 5\" needle" "the \"thumb\" sign"] <nil> <nil>`, `2 ["b"] <nil> <nil>`, end},
		"\"5\" needle\",a\nb":                {stray, `2 ["b"] <nil> <nil>`, end},
		"a,\"cut off\n":                      {stray, end},
		"a,\"open\nb,c\n":                    {lost},
		"a,\"open\nb,\"c\"\n":                {lost},
	} {
		if got := transcript(csvGrid(strings.NewReader(text), ',')); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, not %q", text, got, want)
		}
	}
}
