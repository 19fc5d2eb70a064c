package layout

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pathfinder/internal/table"
	"pathfinder/reasoning"
)

// Item is the columns that every source makes.
type Item struct {
	ID          string             `json:"id"`
	Source      string             `json:"source"`
	Kind        reasoning.Kind     `json:"kind"`
	Question    string             `json:"question"`
	Options     []reasoning.Option `json:"options"`
	Answer      string             `json:"answer"`
	Description string             `json:"description"`
	Reasoning   string             `json:"reasoning"`
	Images      []string           `json:"images"`
	Meta        json.RawMessage    `json:"meta"` // an object of the file's other columns
}

// Row is a record in a pipeline's columns. Its Images are yet to be read from Pictures.
type Row struct {
	Item
	License  string
	Pictures []Image
	*Added   // nil if the file has none
}

// kinds are the names that files have for them.
var kinds = map[string]reasoning.Kind{"multiple-choice": reasoning.Choice, "short-answer": reasoning.Open}

// Row maps a record. Its error is the reason to reject the record, unless it is
// [ErrUnsettled]. The row then holds as much as could be read.
func (m *Mapper) Row(rec table.Record) (Row, error) {
	if rec.Problem != nil {
		return Row{}, rec.Problem
	}
	c := m.cells(rec)
	kind := strings.ToLower(c.text(c.at.kind))
	row := Row{
		Item: Item{
			ID:          c.text(c.at.id),
			Source:      c.text(c.at.source),
			Kind:        cmp.Or(kinds[kind], reasoning.Kind(kind), c.kind),
			Question:    withoutImageMarks(c.passage(c.at.question)),
			Options:     c.options(),
			Answer:      c.answerText(),
			Description: c.text(c.at.description),
			Reasoning:   c.text(c.at.reasoning),
			Meta:        m.meta(c),
		},
		License:  c.text(c.at.license),
		Pictures: c.images(),
		Added:    c.added(),
	}
	if c.impression != "" {
		row.Answer = strings.TrimSpace(section("Findings", row.Answer) + section("Impression", c.text(c.at.impression)))
	}
	if row.Question == "" && c.ask != "" {
		if row.Question = c.ask; row.Kind == reasoning.Report {
			row.Question = askReport
		}
	}
	context := c.passage(c.at.context)
	switch {
	case c.problem != nil:
		return row, c.problem
	case row.Question == "" && !slices.Contains(c.Kept, "response"): // a response can be scored without one
		return row, errors.New("it has no question")
	case row.Answer == "":
		return row, errors.New("it has no answer")
	case c.withheld != "" && row.Answer == c.withheld:
		return row, fmt.Errorf("its answer is withheld: %s is %s", c.at.answer.name, row.Answer)
	}
	err := c.settle(&row.Item)
	if context != "" {
		row.Question = context + "\n\n" + row.Question
	}
	return row, err
}

func section(title, text string) string {
	if text == "" {
		return ""
	}
	return title + ": " + text + " "
}

// withoutImageMarks takes out LLaVA's marks: a policy's own template places the images.
func withoutImageMarks(question string) string {
	if !strings.Contains(question, "<image>") {
		return question
	}
	return strings.TrimSpace(strings.ReplaceAll(question, "<image>", ""))
}

// settle decides an item's kind, and gives a choice its options and its label.
func (c *cells) settle(item *Item) error {
	mayChoose := cmp.Or(item.Kind, reasoning.Choice) == reasoning.Choice
	mustChoose := c.positions == always || len(c.at.answerText.places) > 0
	if c.inline && mayChoose {
		c.takeOptionsFromQuestion(item)
	}
	if label := asYesOrNo(item.Answer); label != "" && len(item.Options) == 0 && mayChoose && !mustChoose {
		item.Kind, item.Options, item.Answer = reasoning.Choice, yesNo, label
		return nil
	}
	if item.Kind == "" {
		item.Kind = reasoning.Open
		// Where other rows have options, one whose answer is a bare letter has lost its own.
		if len(item.Options) > 0 || mustChoose || isLetter(item.Answer) && c.hasOptions {
			item.Kind = reasoning.Choice
		}
	}
	switch item.Kind {
	case reasoning.Choice:
		return c.settleChoice(item)
	case reasoning.Open, reasoning.Report:
		if len(item.Options) > 0 {
			return fmt.Errorf("its kind is %s, yet it has options", item.Kind)
		}
		return nil
	default:
		return fmt.Errorf("its kind is %q, not choice, open or report", excerpt(string(item.Kind), 40))
	}
}

// takeOptionsFromQuestion leaves alone a list that the answer is no part of.
func (c *cells) takeOptionsFromQuestion(item *Item) {
	if len(item.Options) > 0 {
		item.Question = withoutOptions(item.Question, item.Options)
		return
	}
	lettered := isLetter(item.Answer) || c.positions == always
	stem, options := splitOptions(item.Question, true)
	if stem != "" && options != nil && (lettered || len(c.namedBy(options, item.Answer)) > 0) {
		item.Question, item.Options, c.listed = stem, options, options
	}
}

func (c *cells) settleChoice(item *Item) error {
	if len(item.Options) < 2 {
		return fmt.Errorf("a choice needs two options or more, and it has %d", len(item.Options))
	}
	right, err := c.rightOption(item.Options, item.Answer)
	if err != nil {
		return err
	}
	if text := c.text(c.at.answerText); text != "" && text != right.Text && text != right.Label {
		if others := withText(item.Options, text); len(others) > 0 && !slices.Contains(others, right) {
			return fmt.Errorf("%s says option %s, but %s is the text of option %s", c.at.answer.name, right.Label, c.at.answerText.name, others[0].Label)
		}
	}
	item.Answer = right.Label
	return c.problem
}
