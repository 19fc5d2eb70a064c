package layout

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"pathfinder/internal/table"
	"pathfinder/reasoning"
)

// settlePositions learns whether a file's answers are positions, and if so whether
// they count from 0 or from 1: only the one has a 0, and only the other a 4 for
// the last of four options.
func (r *Reader) settlePositions(head []known, scan Scan) error {
	m := r.Mapper()
	if r.withheld != "" && !slices.ContainsFunc(head, func(row known) bool { return m.cells(row.Record).answerText() != r.withheld }) {
		return fmt.Errorf("its answers are withheld (%s is %s), so it cannot be scored or learnt from: choose another split, such as validation",
			r.Answer, r.withheld)
	}
	if r.positions == ifNumbers {
		if err := r.settleNumbers(m, head); err != nil {
			return err
		}
	}
	if r.positions != always || r.AnswerBase != nil {
		return nil
	}
	err := scan(func(rec table.Record) bool {
		if rec.Problem != nil {
			return true
		}
		c := m.cells(rec)
		if n, ok := wholeNumber(c.answerText()); ok && c.optionCount() > 1 && (n == 0 || n == c.optionCount()) {
			r.AnswerBase, r.settled = new(min(n, 1)), fmt.Sprintf("line %d has %d", rec.Line, n)
		}
		return r.AnswerBase == nil
	})
	if r.AnswerBase == nil {
		r.AnswerBase = r.usualBase
	}
	if err == nil && r.AnswerBase == nil {
		return r.unsettled(fmt.Sprintf("no row has 0 or %d", m.cells(head[0].Record).optionCount()))
	}
	return err
}

// settleNumbers takes answers for positions if nearly all are small numbers, and
// some of those are neither an option's label nor its text.
func (r *Reader) settleNumbers(m *Mapper, head []known) error {
	var choices, small, labels, texts int
	for _, row := range head {
		c := m.cells(row.Record)
		options, answer := c.options(), c.answerText()
		if len(options) == 0 || answer == "" {
			continue
		}
		choices++
		if n, ok := wholeNumber(answer); !ok || n < 0 || n > c.optionCount() {
			continue
		}
		if small++; slices.ContainsFunc(options, func(o reasoning.Option) bool { return o.Label == answer }) {
			labels++
		} else if len(withText(options, answer)) > 0 {
			texts++
		}
	}
	switch {
	case small == 0 || 10*small < 9*choices || labels > 0:
		r.positions = never
	case texts == small && r.usualBase == nil:
		return fmt.Errorf("%w whether %s is an option's position or its text, which is a number too. Give its letter, or set columns = { answer_base = 0 } or 1",
			ErrUnsettled, r.Answer)
	default:
		r.positions = always
	}
	return nil
}

func (r *Reader) unsettled(evidence string) error {
	fix := "Set columns = { answer_base = 0 } or 1"
	if r.Set == "medmcqa" {
		fix = "Set layout to medmcqa-0 (as on Hugging Face) or medmcqa-1 (as in the authors' files)"
	}
	return fmt.Errorf("%w whether %s counts from 0 or from 1: %s. %s", ErrUnsettled, r.Answer, evidence, fix)
}

// atPosition returns the label of the option that a number means, or "".
func (c *cells) atPosition(answer string) (string, error) {
	n, ok := wholeNumber(answer)
	if !ok {
		return "", nil
	}
	if base := *c.AnswerBase; c.settled != "" && n == (1-base)*c.optionCount() && c.optionCount() > 1 {
		return "", c.unsettled(fmt.Sprintf("%s and line %d has %d", c.settled, c.record.Line, n))
	}
	if n -= *c.AnswerBase; n >= 0 && n < c.optionCount() {
		return c.listed[n].Label, nil
	}
	return "", nil
}

// wholeNumber also takes "2.0", as pandas writes a column that has gaps.
func wholeNumber(text string) (int, bool) {
	if strings.Trim(text, "-0123456789.") != "" {
		return 0, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return int(f), err == nil && f == math.Trunc(f) && math.Abs(f) < math.MaxInt32
}
