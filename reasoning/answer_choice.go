package reasoning

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// choices reads answers to a question with options. Its methods return a label,
// "" for none, or [several].
type choices []Option

// readProse takes the stated answer; or else the option that the text opens with,
// unless that only begins a walk through the options; or else its conclusion.
func (c choices) readProse(text string) string {
	if label := c.withLabel(strings.TrimSpace(text)); label != "" {
		return label
	}
	if stated, last := readStatements(text, c.readOpening); last > 0 {
		return stated
	}
	text = strings.TrimSpace(decoration.Replace(text))
	opening := c.readOpening(text)
	if opening == several {
		return several
	}
	_, below, _ := strings.Cut(text, "\n")
	for line := range strings.Lines(below) {
		if opening == "" {
			break
		}
		if other, _ := c.cutLabel(strings.Trim(line, bullets)); other != "" && other != opening {
			opening = ""
		}
	}
	concluded := c.readConclusion(text)
	if opening != "" && concluded != "" && concluded != opening {
		return several
	}
	return cmp.Or(opening, concluded)
}

const bullets = " \t\r\n-•#_"

var (
	// labelled splits "(B) rest", "B. rest", "option B rest" and "B rest".
	labelled = regexp.MustCompile(`^((?i:option |choice )|选项 ?)?[(\[]?([[:alnum:]]{1,2})\b([)\].:,]*)\s*(.*)`)
	// labelLast splits "text (B) rest".
	labelLast = regexp.MustCompile(`^(.+?) \((?i:option |choice )?([A-Z])\)(.*)`)
	// alternative is the rest of "A or B" and "(A), (C)".
	alternative = regexp.MustCompile(`^(?:[,/&]|or\b|and\b|and/or\b|或|和)?\s*(?:possibly |perhaps |maybe )?(?i:option )?\(?([A-Z])(?:[).,/]|\s*$| or\b| and\b| \()`)
	justifies   = regexp.MustCompile(`^(?:$|[-–—(;!]|because\b|since\b|as\b|is (?:the )?(?:correct|best|right)\b)`)
	dismisses   = regexp.MustCompile(`^[^.,;]*\b(?:(?:is|are|seems) (?:not|incorrect|wrong|unlikely|less likely|ruled out)|can be (?:ruled out|excluded))\b`)
	separator   = regexp.MustCompile(`(?:[.,;/&]|\bor\b|\band\b)\s*`)
	clauseEnd   = regexp.MustCompile(`[.,;!:](?:\s|$)| [-–—(]|—| because | since `)
	// yesOrNo has no comma to set it off. "No effusion" is not one: it may mean yes.
	yesOrNo = regexp.MustCompile(`^(?i)(yes|no) (?:it|there|the|this|they|these)\b`)
)

// readOpening reads the option that text begins with, by label or by its whole text.
func (c choices) readOpening(text string) string {
	line, below, _ := strings.Cut(strings.TrimLeft(text, " \t\r\n_"), "\n")
	label := c.readLine(strings.TrimSpace(line))
	if label == "" || below == "" {
		return label
	}
	next, _, _ := strings.Cut(below, "\n")
	if other, rest := c.cutLabel(strings.Trim(next, bullets)); other != "" && other != label && c.hasText(other, rest) {
		return "" // the first of a list
	}
	return label
}

func (c choices) readLine(line string) string {
	label, rest := c.cutLabel(line)
	if strings.HasSuffix(line, "?") && len(rest) < 2 && c.withText(line) == "" {
		return ""
	}
	if label != "" && rest == "" {
		return label
	}
	if label == "" {
		return c.readByText(line)
	}
	if whole := c.withLeadingText(line); slices.ContainsFunc(c, func(o Option) bool { return o.Label == whole && strings.HasPrefix(o.Text, line[:2]) }) {
		return whole // "E. coli" is not option E
	}
	if c.listsAnother(line, label) {
		return several
	}
	if named := c.withLeadingText(rest); named != "" {
		if named != label {
			return several
		}
		return label
	}
	if c.offersAnother(rest, label) {
		return several
	}
	if sentenceOver := strings.Contains(line[:len(line)-len(rest)], ")."); !sentenceOver && dismisses.MatchString(rest) {
		return ""
	}
	return label
}

// readByText reads a line that begins with an option's text, and perhaps its label after.
func (c choices) readByText(line string) string {
	if parts := labelLast.FindStringSubmatch(line); parts != nil && c.withText(line) == "" {
		switch label, rest := c.withLabel(parts[2]), strings.TrimSpace(parts[3]); {
		case label == "" || !c.hasText(label, parts[1]):
		case c.offersAnother(rest, label) || strings.HasPrefix(rest, "or ") || strings.HasPrefix(rest, "and "):
			return several
		case dismisses.MatchString(rest):
			return ""
		default:
			return label
		}
	}
	if parts := yesOrNo.FindStringSubmatch(line); parts != nil {
		return cmp.Or(c.withLeadingText(line), c.withText(parts[1]))
	}
	return c.withLeadingText(line)
}

func (c choices) offersAnother(rest, label string) bool {
	other := alternative.FindStringSubmatch(rest)
	return other != nil && c.withLabel(other[1]) != "" && other[1] != label
}

// listsAnother reports whether a line goes on to a second option, by both its
// label and its text, as in "A: Flu or C: Mumps".
func (c choices) listsAnother(line, label string) bool {
	line = line[:min(len(line), maxStated)]
	return slices.ContainsFunc(separator.FindAllStringIndex(line, -1), func(at []int) bool {
		other, rest := c.cutLabel(line[at[1]:])
		return other != "" && other != label && c.withLeadingText(strings.TrimPrefix(rest, "(")) == other
	})
}

// cutLabel splits a leading label from a line. "A" and "I" are also words, so a
// bare letter needs something beside it to show that it is a label.
func (c choices) cutLabel(line string) (label, rest string) {
	parts := labelled.FindStringSubmatch(line)
	if parts == nil {
		return "", ""
	}
	if label, rest = c.withLabel(parts[2]), parts[4]; label == "" {
		return "", ""
	}
	marked := parts[1] != "" || parts[3] != "" && (parts[2] == label || strings.HasPrefix(parts[3], ")") || rest == "")
	glued := parts[3] == "" && strings.HasSuffix(line, parts[2]+rest) && strings.HasPrefix(rest, "-") // B-cell
	if glued || !marked && !justifies.MatchString(rest) && !c.offersAnother(rest, label) && c.withLeadingText(rest) != label {
		return "", ""
	}
	return label, rest
}

func (c choices) withLabel(label string) string {
	for _, option := range c {
		if strings.EqualFold(option.Label, label) {
			return option.Label
		}
	}
	return ""
}

func (c choices) hasText(label, text string) bool {
	return slices.ContainsFunc(c, func(o Option) bool { return o.Label == label && foldAnswer(o.Text) == foldAnswer(text) })
}

// withText finds the one option that has a text.
func (c choices) withText(text string) (label string) {
	if len(text) > maxStated && !slices.ContainsFunc(c, func(o Option) bool { return 2*len(o.Text) > len(text) }) {
		return ""
	}
	folded := foldAnswer(text)
	for _, option := range c {
		if folded != "" && foldAnswer(option.Text) == folded {
			if label != "" {
				return ""
			}
			label = option.Label
		}
	}
	return label
}

// withLeadingText finds the option whose text is the line, or its first few clauses.
func (c choices) withLeadingText(line string) string {
	const maxClauses = 4
	if label := c.withText(line); label != "" {
		return label
	}
	ends := append(clauseEnd.FindAllStringIndex(line, maxClauses), []int{len(line), len(line)})
	for i := len(ends) - 2; i >= 0; i-- {
		if label := c.withText(line[:ends[i][0]]); label != "" {
			next := strings.TrimSpace(line[ends[i][1]:ends[i+1][0]])
			if other := c.withText(strings.TrimPrefix(strings.TrimPrefix(next, "or "), "and ")); other != "" && other != label {
				return "" // a list of options is no answer
			}
			return label
		}
	}
	return ""
}

// foldAnswer is [Fold], with the Chinese ways to say yes and no made English.
func foldAnswer(text string) string {
	folded := Fold(text)
	if folded == "" || folded[0] < 0x80 {
		return folded
	}
	switch strings.TrimSuffix(strings.ReplaceAll(folded, " ", ""), "的") {
	case "是", "对", "有", "包含", "存在", "可以", "能", "会":
		return "yes"
	case "否", "不", "不是", "不对", "没有", "无", "不包含", "不存在", "不可以", "不能", "不会":
		return "no"
	}
	return folded
}
