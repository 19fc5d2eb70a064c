package eval

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pathfinder/internal/crash"
	"pathfinder/internal/dataset"
	"pathfinder/internal/parallel"
	"pathfinder/reasoning"
)

const (
	maxLineBytes = 64 << 20
	batchBytes   = 256 << 10 // of lines that are scored together, if so many are waiting
)

type request struct {
	ID json.RawMessage `json:"id"` // echoed, whatever its type
	reasoning.Item
	*reasoning.Graph
	Response *string `json:"response"`
}

type reply struct {
	ID json.RawMessage `json:"id"`
	*reasoning.Scores
	*reasoning.Explanation
	Error string `json:"error,omitempty"`
}

// ScoreLines answers each line of JSON with one, in order and without waiting for the
// next, so that another trainer can use it as a reward function. A bad line is answered
// with an error, which keeps the two sides in step, and fails the call at the end.
// With explain, a reply also says why each step passed or failed.
func ScoreLines(in io.Reader, out io.Writer, weights reasoning.Weights, explain bool) error {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // nothing is kept, so by default it would collect every few lines
	scanner := bufio.NewScanner(withoutByteOrderMark(in))
	scanner.Buffer(make([]byte, batchBytes), maxLineBytes)
	scanner.Split(wholeLines)
	next := 1
	batches := func(yield func(batch) bool) {
		for scanner.Scan() && yield(batch{next, bytes.Clone(scanner.Bytes())}) {
			next += bytes.Count(scanner.Bytes(), []byte("\n"))
		}
	}
	var firstBad error
	for replies, bad := range parallel.Map(batches, func(b batch) ([]byte, error) { return b.score(weights, explain) }) {
		if _, err := out.Write(replies); err != nil {
			return err
		}
		firstBad = cmp.Or(firstBad, bad)
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of %d MB", next, maxLineBytes>>20)
	}
	return errors.Join(firstBad, scanner.Err())
}

// withoutByteOrderMark leaves plain UTF-8 alone, since the decoder reads only 4 kB at a time.
func withoutByteOrderMark(in io.Reader) io.Reader {
	buffered := bufio.NewReader(in)
	if first, _ := buffered.Peek(1); len(first) == 0 || first[0] < 0xEF { // below how every mark begins
		return buffered
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
}

// wholeLines is a [bufio.SplitFunc] that takes all the lines that have arrived.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	switch {
	case bytes.IndexByte(data, '\n') >= 0:
		data = data[:bytes.LastIndexByte(data, '\n')+1]
	case !atEOF || len(data) == 0:
		return 0, nil, nil
	}
	return len(data), data, nil
}

// batch is some lines, and the number of the first.
type batch struct {
	number int
	lines  []byte
}

// score returns a reply for each line, also for the bad ones.
func (b batch) score(weights reasoning.Weights, explain bool) (_ []byte, firstBad error) {
	var replies bytes.Buffer
	encoder := dataset.JSONEncoder(&replies)
	for line := range bytes.Lines(b.lines) {
		if len(bytes.TrimSpace(line)) > 0 {
			answer, err := scoreLine(bytes.TrimRight(line, "\r\n"), weights, explain)
			if err != nil {
				err = fmt.Errorf("line %d: %w", b.number, err)
				answer.Error = err.Error()
			}
			firstBad = cmp.Or(firstBad, err, encoder.Encode(answer))
		}
		b.number++
	}
	return replies.Bytes(), firstBad
}

// scoreLine survives a bug too, or the other side would wait for ever.
func scoreLine(line []byte, weights reasoning.Weights, explain bool) (answer reply, _ error) {
	err := crash.Catch(func() error {
		r, err := parseRequest(line)
		switch answer.ID = r.ID; {
		case err != nil:
		case explain:
			scores, why := reasoning.NewScorer(r.Item, r.Graph).Explain(*r.Response, weights)
			answer.Scores, answer.Explanation = &scores, &why
		default:
			answer.Scores = new(reasoning.Score(r.Item, r.Graph, *r.Response, weights))
		}
		return err
	})
	return answer, err
}

func parseRequest(line []byte) (r request, err error) {
	if err := json.Unmarshal(line, &r); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return r, fmt.Errorf("a JSON %s is out of place in %q: rows are as pf show --json prints them", wrong.Value, wrong.Field)
		}
		return r, err
	}
	if r.Kind == "" {
		r.Kind = reasoning.Open
		if len(r.Options) > 0 {
			r.Kind = reasoning.Choice
		}
	}
	switch {
	case r.Response == nil:
		return r, errors.New("it has no response")
	case r.Answer == "":
		return r, errors.New("it has no answer")
	case r.Kind == reasoning.Choice:
		if !slices.ContainsFunc(r.Options, func(o reasoning.Option) bool { return o.Label == r.Answer }) {
			return r, fmt.Errorf("its answer %q is not the label of an option", r.Answer)
		}
	case r.Kind != reasoning.Open && r.Kind != reasoning.Report:
		return r, fmt.Errorf("its kind is %q, not choice, open or report", r.Kind)
	}
	return r, reasoning.CheckSize(r.Item, r.Graph)
}
