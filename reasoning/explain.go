package reasoning

import (
	"slices"
	"strings"
)

// Explanation says how a response came by its step and branch scores.
type Explanation struct {
	Steps []Step `json:"steps"`
	// Withheld says why the passing steps earn nothing, if they do not.
	Withheld string `json:"withheld,omitempty"`
}

// Step is a sentence that holds a tag, and what the scorer made of it.
type Step struct {
	Text    string   `json:"text"`
	Option  string   `json:"option"` // the label of the option that its branch judges, if any
	Passed  *bool    `json:"passed"` // nil if its branch counts, and there is no graph to check it by
	Reasons []string `json:"reasons"`
	Nodes   []int    `json:"nodes"` // the ids of those that it names
	Span    `json:"-"`
}

// Span is a part of a response, in bytes.
type Span struct{ Start, End int }

// Tag is a mention or a verdict as a reader should see it.
type Tag struct {
	Span       // markers included
	Name, Text string
	Verdict    Verdict // empty for a mention
}

// Tags returns the mentions and verdicts of a response. It needs no item, so it
// gives nothing away. A verdict may lie around the mentions that come before it.
func Tags(response string) []Tag {
	var tags []Tag
	for _, t := range parseTrace(response).tags {
		tags = append(tags, Tag{Span{t.start, t.end}, t.name, t.text, t.verdict})
	}
	return tags
}

// fault is a reason that a step fails.
type fault string

const (
	noVerdict    fault = "No verdict follows, so it is in no branch."
	noSuchOption fault = "Its branch ends in a verdict that names no option."
	judgedBefore fault = "Its branch judges an option that was judged before."
	bareVerdict  fault = "Its branch gives a verdict and names no entity."
	noSuchNode   fault = "matches no node, or several equally."
	unlinked     fault = "has no edge to the branch's option, nor to a node named before it in the branch."
	nothingNew   fault = "It names nothing new in its branch."
	wrongVerdict fault = "The graph does not give this verdict on the option."
	groundless   fault = "No node named in the branch has an edge to the option."
)

// findings collects what the scorer finds. A nil one takes no note, at no cost.
type findings struct {
	steps    []step
	reasons  [][]string // by step
	withheld bool
}

func (f *findings) begin(steps []step) {
	if f != nil {
		f.steps, f.reasons = steps, make([][]string, len(steps))
	}
}

// fail notes a step's fault, which is about a mention if one is given.
func (f *findings) fail(step int, why fault, mention string) {
	if f == nil {
		return
	}
	reason := string(why)
	if why == noSuchNode || why == unlinked {
		reason = "“" + strings.TrimSpace(mention) + "” " + reason
	}
	f.reasons[step] = append(f.reasons[step], reason)
}

func (f *findings) failAll(from, to int, why fault) {
	for step := from; f != nil && step < to; step++ {
		f.fail(step, why, "")
	}
}

func (f *findings) withhold() {
	if f != nil {
		f.withheld = true
	}
}

// Explain is [Scorer.Score], with the reasons.
func (s *Scorer) Explain(response string, w Weights) (Scores, Explanation) {
	var found findings
	scores := s.score(response, w, &found)
	e := Explanation{Steps: make([]Step, len(found.steps))}
	if found.withheld {
		e.Withheld = "Step and depth are 0: a trace must support exactly one option, and answer with it."
	}
	option := ""
	for i, st := range slices.Backward(found.steps) {
		if st.verdict != nil {
			option = ""
			if at := s.optionNamed(st.verdict.text); at >= 0 {
				option = s.options[at].Label
			}
		}
		out := Step{Option: option, Reasons: found.reasons[i], Nodes: []int{}, Span: st.span()}
		switch {
		case len(out.Reasons) > 0:
			out.Passed = new(false)
		case s.graph == nil:
			out.Reasons = []string{"Its branch counts. There is no graph to check it by."}
		case st.verdict != nil:
			out.Passed, out.Reasons = new(true), []string{"Its verdict is the graph's, and an edge leads to it."}
		default:
			out.Passed, out.Reasons = new(true), []string{"It adds a node that starts or extends its branch."}
		}
		for _, t := range st.tags() {
			if id, ok := s.NodeNamed(Tag{Text: t.text, Verdict: t.verdict}); ok && !slices.Contains(out.Nodes, id) {
				out.Nodes = append(out.Nodes, id)
			}
		}
		e.Steps[i] = out
	}
	widenToSentences(e.Steps, response)
	return scores, e
}

// NodeNamed returns the id of the node that a tag names.
func (s *Scorer) NodeNamed(t Tag) (id int, ok bool) {
	if s.graph == nil {
		return 0, false
	}
	at := -1
	if t.Verdict == "" {
		at = closest(t.Text, s.graph.words)
	} else if option := s.optionNamed(t.Text); option >= 0 {
		at = s.graph.options[option].node
	}
	if at < 0 {
		return 0, false
	}
	return s.graph.nodes[at].ID, true
}

func (st step) tags() []tag {
	if st.verdict == nil {
		return st.mentions
	}
	return append(slices.Clip(st.mentions), *st.verdict)
}

func (st step) span() Span {
	tags := st.tags()
	last := tags[len(tags)-1]
	return Span{min(tags[0].start, last.start), last.end}
}

// widenToSentences grows each step from its tags to its sentence, short of its neighbours.
func widenToSentences(steps []Step, response string) {
	at := 0
	for i := range steps {
		st, next := &steps[i], len(response)
		if i+1 < len(steps) {
			next = max(steps[i+1].Start, st.End)
		}
		for at < st.Start {
			end := sentenceEnd(response[at:st.Start])
			if end < 0 {
				break
			}
			at += end
		}
		after := response[st.End:next]
		if m, ok := nextMarker(after, 0); ok { // the answer is no part of a step
			after = after[:m.start]
		}
		st.End += max(sentenceEnd(after), 0)
		st.Text = strings.TrimSpace(response[at:st.End])
		st.Start = at + strings.Index(response[at:], st.Text)
		st.End = st.Start + len(st.Text)
		at = st.End
	}
}
