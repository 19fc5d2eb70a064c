package reasoning

import "strings"

// Marker is one "<name>" or "</name>", for those who show a trace before it has ended.
type Marker struct {
	Name     string // folded
	Closes   bool
	Verdict  Verdict // of a verdict's tag
	Answers  bool    // of the answer's or the report's
	Mentions bool
	Len      int
}

// LeadingMarker reads the marker that text starts with. If there is none, its Len is
// 0, and open says whether more text could still make one.
func LeadingMarker(text string) (_ Marker, open bool) {
	text = text[:min(len(text), 1+maxMarker)]
	m, ok := nextMarker(text, 0)
	if !ok || m.start > 0 {
		return Marker{}, strings.HasPrefix(text, "<") && len(text) <= maxMarker && !strings.ContainsAny(text[1:], "<>")
	}
	read := Marker{Name: m.name, Closes: m.closes, Verdict: verdictOf(m.name), Answers: m.name == answerTag || m.name == reportTag, Len: m.end}
	read.Mentions = read.Verdict == "" && !read.Answers && m.name != thinkTag
	return read, false
}
