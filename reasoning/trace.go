package reasoning

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// trace is a response, parsed.
type trace struct {
	tags    []tag    // mentions and verdicts, in order
	answers []string // what each answer tag holds
	reports []string
}

// tag is a mention, or a verdict if it has one.
type tag struct {
	name, text string
	verdict    Verdict
	start, end int // in the response, markers included
}

const (
	answerTag = "answer"
	reportTag = "final_report"
	thinkTag  = "think"
)

func verdictOf(tagName string) Verdict {
	switch tagName {
	case "support", "justify":
		return Support
	case "refute", "rule_out":
		return Refute
	}
	return ""
}

// parseTrace finds the closed tags of a response in one pass. A marker that is
// never closed is text, and a mention around other tags is only a wrapper.
func parseTrace(response string) trace {
	type opener struct{ start, end, tagsBefore int }
	var t trace
	open := map[string]opener{}
	for at := 0; ; {
		m, ok := nextMarker(response, at)
		if !ok {
			return t
		}
		at = m.end
		if !m.closes {
			open[m.name] = opener{m.start, m.end, len(t.tags)}
			continue
		}
		o, ok := open[m.name]
		if !ok {
			continue
		}
		delete(open, m.name)
		text, verdict := response[o.end:m.start], verdictOf(m.name)
		switch {
		case m.name == answerTag:
			t.answers = append(t.answers, text)
			t.tags = t.tags[:min(o.tagsBefore, len(t.tags))]
		case m.name == reportTag:
			t.reports = append(t.reports, text)
			t.tags = t.tags[:min(o.tagsBefore, len(t.tags))]
		case m.name == thinkTag:
		case verdict != "":
			t.tags = append(t.tags, tag{m.name, withoutMarkers(text), verdict, o.start, m.end})
		case len(t.tags) == 0 || t.tags[len(t.tags)-1].end <= o.start:
			t.tags = append(t.tags, tag{m.name, text, "", o.start, m.end})
		}
	}
}

// marker is one "<name>" or "</name>".
type marker struct {
	name       string
	closes     bool
	start, end int
}

// maxMarker bounds the search for a marker's end, which keeps parsing linear.
const maxMarker = 64

func nextMarker(s string, from int) (marker, bool) {
	for {
		i := strings.IndexByte(s[from:], '<')
		if i < 0 {
			return marker{}, false
		}
		start := from + i
		from = start + 1
		inside, _, closed := strings.Cut(s[from:min(len(s), from+maxMarker)], ">")
		name, closes := strings.CutPrefix(strings.TrimSpace(inside), "/")
		if name = tagName(name); closed && name != "" {
			return marker{name, closes, start, from + len(inside) + 1}, true
		}
	}
}

// tagName folds case, padding and separators. It is empty if s cannot name a tag.
func tagName(s string) string {
	s = strings.ToLower(strings.TrimSpace(s))
	if s == "" || s[0] < 'a' || s[0] > 'z' {
		return ""
	}
	spaced := false
	for _, r := range s {
		switch {
		case r == ' ' || r == '-':
			spaced = true
		case r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9'):
			return ""
		}
	}
	if spaced {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r == ' ' || r == '-' }), "_")
	}
	return s
}

func withoutMarkers(s string) string {
	var text strings.Builder
	at := 0
	for m, ok := nextMarker(s, at); ok; m, ok = nextMarker(s, at) {
		text.WriteString(s[at:m.start])
		at = m.end
	}
	if at == 0 {
		return s
	}
	return text.String() + s[at:]
}

// step is a sentence that holds a tag.
type step struct {
	mentions []tag
	verdict  *tag // ends the step, if there is one
}

// steps groups the tags by sentence.
func (t trace) steps(response string) []step {
	var steps []step
	for i := range t.tags {
		tag := &t.tags[i]
		if i == 0 || t.tags[i-1].verdict != "" || endsSentence(response[min(t.tags[i-1].end, tag.start):tag.start]) {
			steps = append(steps, step{})
		}
		if last := &steps[len(steps)-1]; tag.verdict != "" {
			last.verdict = tag
		} else {
			last.mentions = t.tags[i-len(last.mentions) : i+1]
		}
	}
	return steps
}

// endsSentence reports whether a sentence ends in the text between two tags.
func endsSentence(between string) bool { return sentenceEnd(between) >= 0 }

// sentenceEnd returns the position after the first sentence of such a text, or -1.
func sentenceEnd(between string) int {
	for i, r := range between {
		switch r {
		case '\n', '。', '！', '？':
			return i + utf8.RuneLen(r)
		case '.', '!', '?':
			if i+1 == len(between) || strings.IndexByte(" \t\r\"')*", between[i+1]) >= 0 {
				return i + 1
			}
		}
	}
	return -1
}

var markerStart = regexp.MustCompile(`<(\s*(?:[^\s\d=.-]|$))`)

// Escape keeps text from forming a tag wherever it is put. It writes "<" in its
// full-width form, which Words folds back, except in comparisons such as "< 5".
func Escape(text string) string {
	for strings.Contains(text, "<") && markerStart.MatchString(text) { // matches in "<<a" overlap
		text = markerStart.ReplaceAllString(text, "＜$1")
	}
	return text
}
