package table_test

import (
	"encoding/json"
	"flag"
	"io"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pathfinder/internal/dataset"
	"pathfinder/internal/table"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func anyJSON(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Float64Range(-1e30, 1e30).AsAny(),
		rapid.String().AsAny(), rapid.StringMatching(`["\\\]}{,'😀]{0,6}`).AsAny(),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyJSON(depth-1), 0, 3).AsAny(), rapid.MapOfN(rapid.String(), anyJSON(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func decoded(t *rapid.T, text []byte) (v any) {
	if err := json.Unmarshal(text, &v); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func TestAnArrayReadsAsEncodingJSONReadsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.MapOfN(rapid.String(), anyJSON(3), 0, 4), 0, 4).Draw(t, "rows")
		text, _ := json.MarshalIndent(rows, "", rapid.SampledFrom([]string{"", "\t"}).Draw(t, "indent"))
		got := []any{}
		f := table.File{Name: "rows.json", Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(string(text))), nil }}
		err := f.Records(t.Context(), func(r table.Record) bool {
			got = append(got, r.Object())
			return r.Problem == nil
		})
		if err != nil || !reflect.DeepEqual(decoded(t, dataset.AppendJSON(nil, got)), decoded(t, text)) {
			t.Fatalf("%s gave %v, %v", text, got, err)
		}
	})
}

func TestAValueThatIsCutShortIsAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, _ := json.Marshal([]any{anyJSON(3).Draw(t, "value")})
		cut := string(text[:rapid.IntRange(0, len(text)-1).Draw(t, "length")])
		if v, err := table.Parse(cut); err == nil {
			t.Fatalf("%s gave %v", cut, v)
		}
	})
}

func TestPythonsSpellingsAndEscapes(t *testing.T) {
	for text, want := range map[string]string{
		`['it\'s', "x", None, True, NaN, '\xe9\U0001f600']`: `["it's","x",null,true,null,"é😀"]`,
		`["\ud83d\ude00", "\ud83dx", 1.50]`:                 `["😀","�x",1.50]`,
		`["\q"]`:                                            "", `["\u12"]`: "", `[01]`: "", `[1 2]`: "", `{"a" 1}`: "", `[A]`: "",
	} {
		v, err := table.Parse(text)
		if got := string(dataset.AppendJSON(nil, v)); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%s gave %s, %v", text, got, err)
		}
	}
}
