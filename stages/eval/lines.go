package eval

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pathfinder/internal/dataset"
	"pathfinder/internal/parallel"
	"pathfinder/reasoning"
)

const maxLineBytes = 64 << 20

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
	scanner := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLineBytes)
	number := 1
	lines := func(yield func(line) bool) {
		for ; scanner.Scan(); number++ {
			if len(bytes.TrimSpace(scanner.Bytes())) > 0 && !yield(line{number, bytes.Clone(scanner.Bytes())}) {
				return
			}
		}
	}
	encoder := dataset.JSONEncoder(out)
	var firstBad error
	for answer, err := range parallel.Map(lines, func(l line) (reply, error) { return l.score(weights, explain) }) {
		if err != nil {
			answer.Error, firstBad = err.Error(), cmp.Or(firstBad, err)
		}
		if err := encoder.Encode(answer); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of %d MB", number, maxLineBytes>>20)
	}
	return errors.Join(firstBad, scanner.Err())
}

type line struct {
	number int
	text   []byte
}

func (l line) score(weights reasoning.Weights, explain bool) (reply, error) {
	r, err := parseRequest(l.text)
	switch {
	case err != nil:
		return reply{ID: r.ID}, fmt.Errorf("line %d: %w", l.number, err)
	case explain:
		scores, why := reasoning.NewScorer(r.Item, r.Graph).Explain(*r.Response, weights)
		return reply{ID: r.ID, Scores: &scores, Explanation: &why}, nil
	}
	return reply{ID: r.ID, Scores: new(reasoning.Score(r.Item, r.Graph, *r.Response, weights))}, nil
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
	return r, nil
}
