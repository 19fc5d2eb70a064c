package layout

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pathfinder/reasoning"
)

var (
	yesNo = []reasoning.Option{{Label: "A", Text: "yes"}, {Label: "B", Text: "no"}}

	// Chinese answers a closed question by repeating its verb. These are SLAKE's.
	yesWords = strings.Fields("yes 是 是的 有 包含 包括 存在 可以")
	noWords  = strings.Fields("no 否 不是 没有 不包含 不包括 不存在 不可以")
)

// optionHeading is a label as a column is headed, such as "Option C".
var optionHeading = regexp.MustCompile(`(?i)^(?:option|choice)[ _]*\(?([a-z])[).]?$`)

// asYesOrNo returns the label that an answer has among yesNo, or "".
func asYesOrNo(answer string) string {
	const longest = 16
	if len(answer) > longest {
		return ""
	}
	switch word := strings.ToLower(strings.TrimRight(answer, ".。!")); {
	case slices.Contains(yesWords, word):
		return yesNo[0].Label
	case slices.Contains(noWords, word):
		return yesNo[1].Label
	}
	return ""
}

// answerText also takes a list of one answer, and one in the tags of a trace.
func (c *cells) answerText() string {
	v := c.value(c.at.answer)
	if list, ok := v.([]any); ok && len(list) > 1 {
		c.fail("it has %d answers, and an item has one", len(list))
		return ""
	} else if ok {
		v = list[0]
	}
	text := c.asText(c.at.answer.name, v)
	if rest, closed := strings.CutSuffix(text, "</answer>"); closed {
		if _, inner, opened := strings.Cut(rest, "<answer>"); opened {
			return strings.TrimSpace(inner)
		}
	}
	return text
}

func isLetter(answer string) bool { return slices.Contains(letters, strings.Trim(answer, "().: ")) }

// rightOption reads an answer: a position if the file's are, else a label, else an
// option's text, else its heading.
func (c *cells) rightOption(options []reasoning.Option, answer string) (right reasoning.Option, err error) {
	label := strings.Trim(answer, "().: ")
	if c.positions == always {
		if label, err = c.atPosition(answer); err != nil {
			return right, err
		}
	}
	at := slices.IndexFunc(options, func(o reasoning.Option) bool { return strings.EqualFold(o.Label, label) })
	if at >= 0 && (!c.textFirst || len(withText(options, answer)) == 0) {
		return options[at], nil
	}
	var named []reasoning.Option
	if c.positions != always {
		named = c.namedBy(options, answer)
	}
	switch {
	case len(named) == 1:
		return named[0], nil
	case len(named) > 1:
		return right, fmt.Errorf("the answer %q is the text of both %s and %s", excerpt(answer, 60), named[0].Label, named[1].Label)
	}
	var labels []string
	for _, o := range options {
		if m := optionHeading.FindStringSubmatch(answer); m != nil && strings.EqualFold(m[1], o.Label) {
			return o, nil
		}
		labels = append(labels, o.Label)
	}
	problem := fmt.Sprintf("the answer %q is none of the options %s", excerpt(answer, 60), strings.Join(labels, ", "))
	if _, ok := wholeNumber(answer); ok && c.positions != always {
		problem += "; if it is a position, set answer_base in columns"
	}
	return right, errors.New(problem)
}

// namedBy finds options by their text, alone or after their letter.
func (c *cells) namedBy(options []reasoning.Option, answer string) []reasoning.Option {
	if named := withText(options, answer); len(named) > 0 {
		return named
	}
	if c.explained {
		answer = strings.TrimSpace(strings.TrimPrefix(answer, "The final decision is:"))
	}
	var named []reasoning.Option
	for _, o := range options {
		text, lettered := withoutLetter(reasoning.Option{Label: o.Label, Text: answer})
		switch {
		case !c.opensWith(text, o.Text) && (!lettered || !c.explained || !strings.HasPrefix(text, "Explanation")):
		case lettered:
			return []reasoning.Option{o}
		case len(named) == 0 || len(o.Text) > len(named[0].Text):
			named = []reasoning.Option{o}
		case len(o.Text) == len(named[0].Text):
			named = append(named, o)
		}
	}
	return named
}

// opensWith reports whether an answer is an option's text but for a full stop or,
// where the layout allows, a sentence more.
func (c *cells) opensWith(answer, option string) bool {
	option = strings.TrimSuffix(option, ".")
	if len(answer) < len(option) || !strings.EqualFold(answer[:len(option)], option) {
		return false
	}
	rest, stopped := strings.CutPrefix(answer[len(option):], ".")
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(rest, "."))
	return rest == "" || c.explained && (stopped && unicode.IsSpace(next) || next == '\n')
}

// withText finds options by their text, and ignores case only if it must.
func withText(options []reasoning.Option, text string) []reasoning.Option {
	var exact, folded []reasoning.Option
	for _, o := range options {
		if o.Text == text {
			exact = append(exact, o)
		} else if strings.EqualFold(o.Text, text) {
			folded = append(folded, o)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return folded
}
