package reasoning

import (
	"slices"
	"strings"
)

// readAnswer returns the one answer that a response gives: an option's label, or text
// where there are no options. It cannot see the gold answer and never guesses: with
// no answer, or two that differ, it returns "".
func readAnswer(kind Kind, options []Option, response string, t trace) (answer string) {
	prose, tagged := afterThinking(response), len(t.tags) > 0
	switch {
	case kind == Report && len(t.reports) > 0:
		return agreed(t.reports, readText)
	case kind == Report && !tagged && !strings.Contains(strings.ToLower(prose), "<final"): // as other models write one
		return readText(prose)
	case kind == Report:
		return ""
	case kind == Open && len(t.answers) > 0:
		return agreed(t.answers, readText)
	case kind == Open:
		stated, end := readStatements(prose, readLine)
		if answer = stated; end == 0 && !tagged && IsShort(prose) {
			answer = readText(prose)
		}
	case len(t.answers) > 0:
		answer = agreed(t.answers, choices(options).readUntagged)
	case tagged: // a trace walks through every option, so only a plain statement counts
		answer, _ = readStatements(prose, choices(options).readOpening)
	default:
		answer = choices(options).readUntagged(prose)
	}
	if answer == several {
		return ""
	}
	return answer
}

// several is read where more than one answer is given.
const several = "\x00"

// afterThinking leaves out a reasoning model's drafts: all of a response that never ends them.
func afterThinking(response string) string {
	if _, after, ended := strings.Cut(response, "</think>"); ended {
		return after
	}
	before, _, _ := strings.Cut(response, "<think>")
	return before
}

// IsShort reports whether text is a phrase that can be asked for word for word,
// rather than a paragraph.
func IsShort(text string) bool {
	const maxWords, maxBytes = 12, 400
	return len(text) <= maxBytes && len(Words(text)) <= maxWords
}

// agreed returns the answer that all texts give, or "".
func agreed(texts []string, read func(string) string) string {
	if len(texts) == 0 {
		return ""
	}
	answer := read(texts[0])
	folded := Fold(answer)
	if slices.ContainsFunc(texts[1:], func(other string) bool { return Fold(read(other)) != folded }) {
		return ""
	}
	return answer
}

func readText(text string) string {
	if Fold(text) == "" {
		return ""
	}
	return strings.TrimSpace(text)
}

func readLine(text string) string { return readText(firstLine(text)) }

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
