package table

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pathfinder/internal/dataset"
	"pathfinder/internal/fuzztest"
)

// Parse takes more than JSON, and agrees with encoding/json on all that is.
func FuzzParse(f *testing.F) {
	f.Add(`{"a": [1.50, -2e3, true, null, "\ud83d\ude00\ud83dx\n\\"], "": {}, "a": 0}`)
	f.Add(`['it\'s', None, NaN, '\xe9\U0001f600',]`)
	f.Fuzz(func(t *testing.T, text string) {
		var value any
		var err error
		fuzztest.Within(t, 4<<20+200*len(text), func() { value, err = Parse(text) })
		if errors.Is(err, errDeep) || !utf8.ValidString(text) {
			return
		}
		var got, want any
		written := dataset.AppendJSON(nil, value)
		if err == nil && !json.Valid(written) {
			t.Fatalf("it is written as %s", written)
		}
		if json.Unmarshal([]byte(text), &want) == nil && (err != nil || json.Unmarshal(written, &got) != nil || !reflect.DeepEqual(got, want)) {
			t.Fatalf("it is read as %s, %v", written, err)
		}
	})
}

// The rows before any fault are those of encoding/csv.
func FuzzCSV(f *testing.F) {
	f.Add("a,b\r\n\"c\"\"\r\n,\", \"d\"\n\n,\n5\" needle", false)
	f.Add("a\t \"b\"\t\"c\nd\"\n\"e", true)
	f.Fuzz(func(t *testing.T, text string, tabs bool) {
		oracle := csv.NewReader(strings.NewReader(text))
		if oracle.FieldsPerRecord, oracle.TrimLeadingSpace = -1, !tabs; tabs {
			oracle.Comma = '\t'
		}
		next := csvGrid(strings.NewReader(text), byte(oracle.Comma))
		for {
			want, err := oracle.Read()
			if err == nil && !anyText(want) {
				continue
			}
			got, ended := next()
			switch {
			case err == io.EOF && !errors.Is(ended, io.EOF):
				t.Fatalf("after the last row come %q, %v", got.cells, ended)
			case err != nil:
				for ended == nil {
					_, ended = next()
				}
				return
			}
			if line, _ := oracle.FieldPos(0); ended != nil || got.line != line || !slices.Equal(got.cells, want) {
				t.Fatalf("line %d is %q, and not %+v, %v", line, want, got, ended)
			}
		}
	})
}
