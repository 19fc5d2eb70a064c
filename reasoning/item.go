// Package reasoning is the domain of the method, with no I/O: items, their
// graphs, the traces that unfold them and the rewards that score a trace.
package reasoning

// Kind says what form an item's answer takes.
type Kind string

// The kinds of item.
const (
	Choice Kind = "choice" // one of the item's options
	Open   Kind = "open"   // free text
	Report Kind = "report" // a radiology report
)

// Option is one lettered answer to a question.
type Option struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// Item is a question and all that is known about it. The teacher sees every
// field; the policy sees only Question, Options and Images.
type Item struct {
	ID          string   `json:"id"`
	Kind        Kind     `json:"kind"`
	Question    string   `json:"question"`
	Options     []Option `json:"options"`
	Answer      string   `json:"answer"` // an option's label, or text
	Description string   `json:"description"`
	Reasoning   string   `json:"reasoning"`
	Images      []string `json:"images"` // names of files in the store
}
