package layout

import (
	"regexp"
	"slices"
	"strings"

	"pathfinder/reasoning"
)

const optionsHeading = "Answer Choices:"

var (
	// marks are the ways to write an option's letter: what goes before it, and after.
	marks = [][2]string{{"(", ")"}, {"", ")"}, {"", "."}, {"", ":"}}

	heading     = regexp.MustCompile(`(?i)\s*(answer choices|options|choices)\s*:\s*$`)
	instruction = regexp.MustCompile(`(?i)^(please|answer)\b`)
)

// splitOptions takes options from the end of a question: on lines of their own
// or, if run is true, also run together on one. Without any, it returns nil.
func splitOptions(text string, run bool) (stem string, options []reasoning.Option) {
	breaks := []string{"\n"}
	if run {
		breaks = append(breaks, "\n ,;")
	}
	for _, after := range breaks {
		for _, mark := range marks {
			if s, o := splitAt(text, mark, after); len(o) > max(len(options), 1) {
				stem, options = s, o
			}
		}
		if options != nil {
			return heading.ReplaceAllString(stem, ""), options
		}
	}
	return text, nil
}

// splitAt takes the longest run of marks A, B, …, and of those the last.
func splitAt(text string, mark [2]string, breaks string) (stem string, options []reasoning.Option) {
	const maxTries = 8
	width := len(mark[0]) + 1 + len(mark[1])
	find := func(letter string, from int) int { return findMark(text, mark[0]+letter+mark[1], breaks, from) }
	var best []int
	for first, try := find("A", 0), 0; first >= 0 && try < maxTries; first, try = find("A", first+width), try+1 {
		var starts []int
		for at := first; at >= 0; {
			if starts = append(starts, at); len(starts) == len(letters) {
				break
			}
			at = find(letters[len(starts)], at+width)
		}
		if len(starts) >= len(best) {
			best = starts
		}
	}
	if len(best) < 2 {
		return text, nil
	}
	ends := append(slices.Clone(best[1:]), len(text))
	for i, start := range best {
		option := strings.TrimSpace(text[start+width : ends[i]])
		if i < len(best)-1 && len(breaks) > 1 {
			option = strings.TrimSpace(strings.TrimRight(option, ",;"))
		}
		options = append(options, reasoning.Option{Label: letters[i], Text: option})
	}
	stem = strings.TrimSpace(text[:best[0]])
	// Where no other option takes two lines, a line after the last is no part of it.
	last := &options[len(options)-1]
	if !slices.ContainsFunc(options[:len(options)-1], func(o reasoning.Option) bool { return strings.Contains(o.Text, "\n") }) {
		option, tail, _ := strings.Cut(last.Text, "\n")
		if last.Text, tail = strings.TrimSpace(option), strings.TrimSpace(tail); tail != "" && !instruction.MatchString(tail) {
			stem = heading.ReplaceAllString(stem, "") + "\n" + tail
		}
	}
	return stem, slices.DeleteFunc(options, isEmpty)
}

// findMark returns where a mark next stands after a break, or -1.
func findMark(text, mark, breaks string, from int) int {
	for {
		next := strings.Index(text[from:], mark)
		if next < 0 {
			return -1
		}
		at := from + next
		before := text[:at]
		if breaks == "\n" {
			before = strings.TrimRight(before, " \t")
		}
		if before == "" || strings.IndexByte(breaks, before[len(before)-1]) >= 0 {
			return at
		}
		from = at + len(mark)
	}
}

// withoutOptions takes from a question a repetition of its options.
func withoutOptions(question string, options []reasoning.Option) string {
	if !strings.HasSuffix(question, options[len(options)-1].Text) {
		return question
	}
	if stem, written, ok := strings.Cut(question, optionsHeading); ok && strings.Contains(written, options[0].Text) {
		return strings.TrimSpace(stem)
	}
	if stem, written := splitOptions(question, true); stem != "" && slices.Equal(written, options) {
		return stem
	}
	return question
}
