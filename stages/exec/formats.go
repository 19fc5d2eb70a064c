package exec

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/sourcegraph/conc/panics"
	"github.com/tidwall/gjson"

	"pathfinder/internal/dataset"
)

const (
	maxLineBytes = 64 << 20
	maxDepth     = 64
)

var formats = map[string]struct {
	write func(w io.Writer, rows []place) error
	read  func(r *bufio.Reader, into *pass) error
}{
	"jsonl": {writeLines, readLines},
	"arrow": {writeArrow, readArrow},
}

func writeLines(w io.Writer, rows []place) error {
	for _, at := range rows {
		line, err := dataset.Row(at.rows, at.row).MarshalJSON()
		if err != nil {
			return err
		}
		if _, err := w.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}

func readLines(r *bufio.Reader, into *pass) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLineBytes)
	for n := 1; lines.Scan(); n++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		if line[0] != '{' || !json.Valid(line) || !utf8.Valid(line) {
			return fmt.Errorf("line %d is not a JSON object in UTF-8%s: %.200q", n, whyNot(line), line)
		}
		row, err := decode(gjson.ParseBytes(line), 0)
		if err == nil {
			err = into.take(row.(dataset.Object), nil)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a line is over %d MB long", maxLineBytes>>20)
	}
	return lines.Err()
}

// whyNot points into a line that starts well, and may be too long to show.
func whyNot(line []byte) string {
	bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(line, new(json.RawMessage)))
	if !ok || line[0] != '{' {
		return ""
	}
	return fmt.Sprintf(", from %.20q on", line[max(0, bad.Offset-1):])
}

// decode keeps the order of an object's members, and the digits of a number. It copies
// text, or one small value would keep its whole line in memory.
func decode(v gjson.Result, depth int) (_ any, err error) {
	switch {
	case v.Type == gjson.Number:
		return json.Number(strings.Clone(v.Raw)), nil
	case v.Type == gjson.String:
		return strings.Clone(v.Str), nil
	case v.Type != gjson.JSON:
		return v.Value(), nil
	case depth == maxDepth:
		return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	object, list := dataset.Object{}, []any{}
	v.ForEach(func(key, value gjson.Result) bool {
		var inner any
		if inner, err = decode(value, depth+1); v.IsArray() {
			list = append(list, inner)
		} else {
			object = append(object, dataset.Member{Name: strings.Clone(key.Str), Value: inner})
		}
		return err == nil
	})
	if v.IsArray() {
		return list, err
	}
	return object, err
}

// writeArrow writes each run of neighbours as a batch.
func writeArrow(w io.Writer, rows []place) error {
	stream := ipc.NewWriter(w, ipc.WithSchema(rows[0].rows.Schema()))
	for len(rows) > 0 {
		first, n := rows[0], 1
		for n < len(rows) && rows[n] == (place{first.sheet, first.row + n}) {
			n++
		}
		if err := stream.Write(first.rows.NewSlice(int64(first.row), int64(first.row+n))); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return stream.Close()
}

func readArrow(r *bufio.Reader, into *pass) (err error) {
	// Text would be taken for the length of a huge message.
	if start, _ := r.Peek(4); !bytes.Equal(start, []byte{0xff, 0xff, 0xff, 0xff}) {
		start, _ = r.Peek(min(r.Buffered(), 200))
		return fmt.Errorf("it is not an Arrow IPC stream, and starts with %q", start)
	}
	// Arrow's arrays trust their offsets.
	if p := panics.Try(func() { err = readBatches(r, into) }); p != nil {
		return fmt.Errorf("its Arrow stream is damaged: %v", p.Value)
	}
	if rest, _ := r.Peek(1); err == nil && len(rest) > 0 {
		return errors.New("it goes on after the end of its Arrow stream")
	}
	return err
}

func readBatches(r io.Reader, into *pass) error {
	stream, err := ipc.NewReader(r)
	if err != nil {
		return err
	}
	typed := dataset.Schema(stream.Schema().Fields())
	for n := 0; stream.Next(); {
		batch := stream.RecordBatch()
		for i := range int(batch.NumRows()) {
			n++
			if err := into.take(dataset.Row(batch, i), typed); err != nil {
				return fmt.Errorf("row %d: %w", n, err)
			}
		}
	}
	return stream.Err()
}
