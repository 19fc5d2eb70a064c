// Package layout maps the rows of published data sets, and of people's own files,
// to a pipeline's columns. Each layout is an entry of one table.
package layout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pathfinder/reasoning"
)

// Auto picks the first layout whose columns a file has.
const Auto = "auto"

// Columns says which of a file's columns hold what.
type Columns struct {
	ID          string   `pf:"id" doc:"The row's id."`
	Source      string   `pf:"source" doc:"The name of the row's data set."`
	Kind        string   `pf:"kind" doc:"The row's kind: choice, open or report."`
	Context     string   `pf:"context" doc:"A passage, or a list of them, to put before the question."`
	Question    string   `pf:"question" doc:"The question."`
	Options     []string `pf:"options" doc:"One column that holds them all, or a column for each option."`
	Answer      string   `pf:"answer" doc:"An option's label, text or position, or the answer itself if there are no options."`
	AnswerBase  *int     `pf:"answer_base" min:"0" max:"1" doc:"The number of the first option, if the answer is a position."`
	Description string   `pf:"description" doc:"What the images show."`
	Reasoning   string   `pf:"reasoning" doc:"The reference reasoning."`
	Images      []string `pf:"images" doc:"The columns that hold an image, its path, or a list of either."`
	Response    string   `pf:"response" doc:"A model's response, for eval."`
	Model       string   `pf:"model" doc:"The name of the model that gave the response."`
}

// SetDefaults makes what a user leaves out keep our own names.
func (c *Columns) SetDefaults() { *c = own.Columns }

func (c *Columns) all() []string {
	return slices.Concat([]string{c.ID, c.Source, c.Kind, c.Context, c.Description, c.Reasoning, c.Response, c.Model}, c.Options, c.Images)
}

// Layout is how a data set is published.
type Layout struct {
	Name    string
	Set     string   // what the source column says; the file's name if empty
	License string   // as the set's authors state it
	Folders []string // where its images may lie, besides the usual places
	Columns

	knownBy    []string // the columns that, with its question and answer, tell it from the layouts after it
	answerText string   // a column that repeats the right option's text
	impression string   // a column that follows the findings of a report
	fileColumn string   // the key of meta that holds the file's name, where only that tells rows apart

	kind     reasoning.Kind     // of every row, if that is known
	ask      string             // the question, for a set that has none
	fixed    []reasoning.Option // the options of every row
	null     string             // the text that stands for no value
	withheld string             // the answer of a row whose answer is kept secret

	positions positions
	usualBase *int // as published, for a file too small to tell

	inline     bool // options may be written inside the question
	lettered   bool // an option's text may begin with its letter
	textFirst  bool // the answer is an option's text, also where it could be a label
	explained  bool // the answer may go on with an explanation
	headerless bool
	ours       bool // it may hold what later stages add
}

// positions says when an answer is the position of an option.
type positions int

const (
	never positions = iota
	ifNumbers
	always
)

var (
	none       = []string{}
	yesNoMaybe = []reasoning.Option{{Label: "A", Text: "yes"}, {Label: "B", Text: "no"}, {Label: "C", Text: "maybe"}}
)

// Names lists what the layout setting takes.
func Names() []string {
	names := []string{Auto}
	for _, l := range layouts {
		names = append(names, l.Name)
	}
	return names
}

// Choice is the layouts that a source's settings allow, in order.
type Choice []Layout

// Choose returns the layouts of a name, or else one made of columns. It is empty
// for an unknown name.
func Choose(name string, columns *Columns) Choice {
	if columns != nil {
		l, defaults := own, own.all()
		l.Name, l.Columns = "columns", *columns
		// A user who names a column expects to find it.
		l.knownBy = slices.DeleteFunc(columns.all(), func(c string) bool { return c == "" || slices.Contains(defaults, c) })
		l.headerless = columns.Question != "" && strings.Trim(columns.Question, "0123456789") == ""
		if columns.AnswerBase != nil {
			l.positions = always
		}
		if columns.Question == "" {
			l.ask = askCaption
		}
		return Choice{l}
	}
	return slices.DeleteFunc(slices.Clone(layouts), func(l Layout) bool { return l.Name != name && cmp.Or(name, Auto) != Auto })
}

// required lists the columns without which a file is not of the layout.
func (l *Layout) required() []string {
	return slices.DeleteFunc(append([]string{l.Question, l.Answer}, l.knownBy...), func(c string) bool { return c == "" })
}

// IsHeader reports whether names could be the columns of a file to read.
func (c Choice) IsHeader(names []string) bool {
	h := newHeader(names)
	return slices.ContainsFunc(c, func(l Layout) bool {
		// Any document may list its rows under "data", so that name tells nothing.
		return !l.headerless && !strings.HasPrefix(l.Question, "data.") && !slices.ContainsFunc(l.required(), func(column string) bool { return len(h.locate(column)) == 0 })
	})
}

// IsFirstRow reports whether cells begin a table with no header.
func (c Choice) IsFirstRow(cells []string) bool {
	if len(c) == 1 {
		return c[0].headerless && len(cells) > 1
	}
	return len(cells) == 6 && slices.Contains(letters[:4], strings.TrimSpace(cells[5])) // as MMLU's do
}

// Keeps reports whether the settings say that a file has a column of a later
// stage's, which is otherwise known only from the file.
func (c Choice) Keeps(column string) bool {
	return len(c) == 1 && (c[0].ours || c[0].Response != "" && (column == "response" || column == "model"))
}

// UnfitError is a file whose columns are those of no layout.
type UnfitError struct {
	problem string
	columns []string
}

func (e *UnfitError) Error() string {
	return fmt.Sprintf(`%s. Its columns are %q. Say which is which with columns = { question = "…", options = ["…"], answer = "…" }`,
		e.problem, excerpt(strings.Join(e.columns, ", "), 300))
}

// excerpt shortens a user's text for a message.
func excerpt(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
