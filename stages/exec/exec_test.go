package exec

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"pgregory.net/rapid"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

type row struct {
	ID      string             `json:"id"`
	Text    string             `json:"text"`
	Count   *int               `json:"count"`
	Options []reasoning.Option `json:"options"`
	Images  []string           `json:"images"`
	Meta    json.RawMessage    `json:"meta"`
}

func rowsOf(ids ...string) dataset.Batch {
	var rows []row
	for _, id := range ids {
		rows = append(rows, row{ID: id, Meta: json.RawMessage(`{}`)})
	}
	return dataset.Encode(rows)
}

func shell(t *testing.T, format, script string) *Stage {
	s := &Stage{Command: []string{"sh", "-c", script}, Format: format, Dir: stage.Path(t.TempDir())}
	if _, err := s.Prepare(t.Context(), stage.Env{Environ: os.Environ(), Store: t.TempDir()}); err != nil {
		t.Fatal(err)
	}
	return s
}

// pipe returns a line for each row: its JSON, or why it is left out.
func pipe(ctx context.Context, s *Stage, shards ...dataset.Batch) (string, error) {
	piped, err := s.Pipe(ctx, shards, func(int) {})
	var lines []string
	for _, p := range piped {
		for i, outcome := range p.Outcomes {
			if d, ok := errors.AsType[*stage.Dropped](outcome); ok {
				lines = append(lines, fmt.Sprint(d.Filtered, " ", d.Reason))
			} else {
				lines = append(lines, jsonOf(p.Rows, i))
			}
		}
	}
	return strings.Join(lines, "\n"), err
}

func jsonOf(b dataset.Batch, i int) string {
	text, _ := dataset.Row(b, i).MarshalJSON()
	return string(text)
}

func TestCatChangesNothing(t *testing.T) {
	_ = flag.Set("rapid.checks", "25") // each starts a process or more
	for format := range formats {
		s := shell(t, format, "cat")
		rapid.Check(t, func(t *rapid.T) {
			var shards []dataset.Batch
			var want []string
			for range rapid.IntRange(1, 2).Draw(t, "shards") {
				rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) row {
					return row{
						ID: rapid.StringMatching("[a-h]").Draw(t, "id"), Text: rapid.String().Draw(t, "text"), Count: rapid.Ptr(rapid.Int(), true).Draw(t, "count"),
						Options: rapid.SliceOfN(rapid.Make[reasoning.Option](), 0, 2).Draw(t, "options"), Meta: json.RawMessage(`{"z":1.50,"a":["<é>",null]}`),
					}
				}), 1, 3).Draw(t, "rows")
				shards = append(shards, dataset.Encode(rows))
				for i := range rows {
					want = append(want, jsonOf(shards[len(shards)-1], i))
				}
			}
			if got, err := pipe(t.Context(), s, shards...); err != nil || got != strings.Join(want, "\n") {
				t.Fatalf("%s: got %s, %v; want %s", format, got, err, want)
			}
		})
	}
}

func TestInputLargerThanAnyPipe(t *testing.T) {
	rows := make([]row, 1000)
	for i := range rows {
		rows[i] = row{ID: strconv.Itoa(i), Text: strings.Repeat("x", 1000)}
	}
	for script, kept := range map[string]int{"cat": 1000, "sort -r": 1000, "tee /dev/stderr": 1000, "head -n 2": 2, "cat; sleep 600 2>&- &": 1000} {
		got, err := pipe(t.Context(), shell(t, "jsonl", script), dataset.Encode(rows))
		if n := strings.Count(got, `"id"`); err != nil || n != kept || !strings.HasPrefix(got, `{"id":"0"`) {
			t.Errorf("%s kept %d rows: %v", script, n, err)
		}
	}
}

func TestOutput(t *testing.T) {
	for output, want := range map[string]string{
		"\ufeff" + `{"id":"b","n":1}` + "\r\n\r\n" + `{"id":"a","n":2.5,"count":3.0}`: `"count":3,"options":[],"images":[],"meta":{},"n":2.5}` + "\n" + `{"id":"b"`,
		`{"id":"a","_filter":"short"}` + "\n" + `{"id":"b","_reject":"bad","n":{}}`:   "true short\nfalse bad",
		`{"id":"a","_reject":null,"meta":{"k": "\u00e9"}}`:                            `"meta":{"k":"é"}}` + "\ntrue the command left it out",
		`{"id":"a","text":"new","text":""}` + "\n" + `{"id":"b","count":2}`:           `"text":"","count":null,"options":[],"images":[],"meta":{}}` + "\n" + `{"id":"b","text":"","count":2`,
		`{"id":"a","text":null,"meta":{}}`:                                            `{"id":"a","text":null,"count":null,"options":[],"images":[],"meta":{}}`,

		`Loading…`:                         `line 1 is not a JSON object in UTF-8: "Loading…":` + "\n  its own words",
		`{"id":"a","n":NaN}`:               `line 1 is not a JSON object in UTF-8, from "NaN}" on`,
		`{"n":1}`:                          "line 1: it has no id",
		`{"id":"z"}`:                       `no row of the input has the id "z"`,
		`{"id":"a"}` + "\n" + `{"id":"a"}`: `line 2: the id "a" comes twice`,
		`{"id":"a","count":1.5}`:           `row a: "count": 1.5 is not of type int64`,
		`{"id":"a","options":[{"x":1}]}`:   `"options": "x" is not expected`,
		`{"id":"a","images":["../x.png"]}`: "is not the name of a stored image",
		`{"id":"a","n":[1,"x"]}`:           `"n": some values are int64 and some utf8`,
		`{"id":"a","n":` + strings.Repeat("[", 99) + strings.Repeat("]", 99) + "}": "nested more than 64 deep",
	} {
		s := shell(t, "jsonl", `echo its own words >&2; printf %s "$0"`)
		s.Command = append(s.Command, output)
		if got, err := pipe(t.Context(), s, rowsOf("a", "b")); !strings.Contains(fmt.Sprint(got, err), want) {
			t.Errorf("%s gave %s, %v; want %s", output, got, err, want)
		}
	}
}

func TestDeclaredColumnsAreAllThatMayBeAdded(t *testing.T) {
	s := shell(t, "jsonl", `echo '{"id":"a","score":1,"typo":2}'`)
	s.Declared = map[string]string{"score": "float"}
	if _, err := pipe(t.Context(), s, rowsOf("a")); err == nil || !strings.Contains(err.Error(), `"typo"`) {
		t.Error(err)
	}
}

func TestArrowOfOtherTypes(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.BinaryTypes.LargeString}, {Name: "score", Type: arrow.PrimitiveTypes.Float32},
		{Name: "ranks", Type: arrow.LargeListOf(arrow.PrimitiveTypes.Uint8)},
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"id": "b", "score": 1, "ranks": [3]}]`))
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	s := shell(t, "arrow", "cat stream")
	if err = errors.Join(err, w.Write(batch), w.Close(), os.WriteFile(filepath.Join(string(s.Dir), "stream"), stream.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
	piped, err := s.Pipe(t.Context(), []dataset.Batch{rowsOf("a", "b")}, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(dataset.Schema(piped[0].Rows.Schema().Fields()).Columns()[6:], jsonOf(piped[0].Rows, 1)); !strings.HasPrefix(got, "[{score float64} {ranks list<int64>}]") || !strings.HasSuffix(got, `"score":1,"ranks":[3]}`) {
		t.Error(got)
	}
	for script, want := range map[string]string{"echo hello": `starts with "hello\n"`, "head -c 300 stream": "bad output", "cat stream stream": "goes on after the end"} {
		s.Command[2] = script
		if _, err := pipe(t.Context(), s, rowsOf("a", "b")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestBadOutputEndsACommandThatGoesOn(t *testing.T) {
	if _, err := pipe(t.Context(), shell(t, "jsonl", "echo y; exec sleep 600"), rowsOf("a")); err == nil || !strings.Contains(err.Error(), "line 1 is not") {
		t.Error(err)
	}
}

// The child holds a named pipe open, which ends only when it does.
func TestCancellingEndsTheWholeGroup(t *testing.T) {
	s := shell(t, "jsonl", `trap "" TERM; mkfifo alive; sleep 600 > alive & wait`)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { _, err := pipe(ctx, s, rowsOf("a")); ended <- err }()
	alive, err := os.Open(filepath.Join(string(s.Dir), "alive"))
	for ; err != nil; alive, err = os.Open(filepath.Join(string(s.Dir), "alive")) {
		time.Sleep(10 * time.Millisecond)
	}
	defer alive.Close()
	if cancel(); !errors.Is(<-ended, context.Canceled) {
		t.Error("it was not cancelled")
	}
	if n, _ := alive.Read(make([]byte, 1)); n != 0 {
		t.Error("the pipe was written to")
	}
}
