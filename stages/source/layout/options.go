package layout

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
)

// options reads one column that holds them all, or a column for each. An empty
// option is left out, and the others keep their labels.
func (c *cells) options() []reasoning.Option {
	if c.optionCount(); slices.ContainsFunc(c.listed, isEmpty) {
		return slices.DeleteFunc(slices.Clone(c.listed), isEmpty)
	}
	return c.listed
}

func isEmpty(o reasoning.Option) bool { return o.Text == "" }

// optionCount is the position, from 1, of the last option.
func (c *cells) optionCount() int {
	if c.listed == nil {
		c.listed = c.readOptions()
		for len(c.listed) > 0 && isEmpty(c.listed[len(c.listed)-1]) {
			c.listed = c.listed[:len(c.listed)-1]
		}
	}
	return len(c.listed)
}

func (c *cells) readOptions() []reasoning.Option {
	if c.fixed != nil {
		return c.fixed
	}
	all := make([]reasoning.Option, len(c.at.options))
	if len(all) == 1 {
		all = c.nestedOptions(c.at.options[0])
	} else {
		for i, f := range c.at.options {
			all[i].Text = c.text(f)
		}
	}
	if len(all) > len(letters) {
		c.fail("it has %d options, and the limit is %d", len(all), len(letters))
		return []reasoning.Option{}
	}
	labelled := false
	for i := range all {
		labelled = labelled || all[i].Label != ""
		all[i].Label = cmp.Or(strings.ToUpper(all[i].Label), letters[i])
		if labelled && slices.ContainsFunc(all[:i], func(earlier reasoning.Option) bool { return earlier.Label == all[i].Label }) {
			c.fail("two options have the label %s", all[i].Label)
		}
	}
	if c.lettered || !labelled && c.positions != always && allLettered(all) {
		for i, o := range all {
			all[i].Text, _ = withoutLetter(o)
		}
	}
	return all
}

// withoutLetter takes "B:", "B)", "(B)" or "B." from the text of option B.
func withoutLetter(o reasoning.Option) (string, bool) {
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(o.Text, "("), o.Label); ok && rest != "" && strings.IndexByte(":).", rest[0]) >= 0 {
		return strings.TrimSpace(rest[1:]), true
	}
	return o.Text, false
}

// allLettered is false for species, such as "A. fumigatus" beside "B. cereus".
func allLettered(options []reasoning.Option) bool {
	species := true
	for _, o := range options {
		text, ok := withoutLetter(o)
		if !ok && !isEmpty(o) {
			return false
		}
		first, _ := utf8.DecodeRuneInString(text)
		species = species && (!ok || unicode.IsLower(first) && strings.HasPrefix(o.Text, o.Label+". ") && len(options) < 4)
	}
	return !species
}

func (c *cells) nestedOptions(f field) []reasoning.Option {
	options := []reasoning.Option{}
	switch v := structured(c.value(f)).(type) {
	case nil:
	case dataset.Object:
		if labels, texts := member(v, "label"), member(v, "text"); len(v) == 2 && labels != nil && texts != nil {
			return c.pairedOptions(labels, texts)
		}
		for _, m := range v {
			options = append(options, reasoning.Option{Label: strings.TrimSpace(m.Name), Text: c.asText("an option", m.Value)})
		}
		slices.SortStableFunc(options, func(a, b reasoning.Option) int { // JSON gives keys no order
			return cmp.Or(len(a.Label)-len(b.Label), cmp.Compare(a.Label, b.Label))
		})
	case []any:
		options = make([]reasoning.Option, len(v))
		for i, item := range v {
			options[i] = c.listedOption(item)
		}
	default:
		text := c.asText(f.name, v)
		if _, written := splitOptions(text, true); written != nil {
			return written
		}
		if text != optionsHeading {
			c.fail("%s is neither a list, nor an object, nor lines that begin with A, B, …", f.name)
		}
	}
	return options
}

// pairedOptions reads {"label": […], "text": […]}.
func (c *cells) pairedOptions(labels, texts any) []reasoning.Option {
	labelList, _ := labels.([]any)
	textList, _ := texts.([]any)
	options := make([]reasoning.Option, min(len(labelList), len(textList)))
	for i := range options {
		options[i] = reasoning.Option{Label: c.asText("a label", labelList[i]), Text: c.asText("an option", textList[i])}
	}
	return options
}

var optionKeys = []string{"text", "content", "value"}

// listedOption reads a text, an object of label and text, or a Parquet map's entry.
func (c *cells) listedOption(item any) reasoning.Option {
	fields, ok := item.(dataset.Object)
	if !ok {
		return reasoning.Option{Text: c.asText("an option", item)}
	}
	label, text := either(fields, "label", "letter", "key"), either(fields, optionKeys...)
	if text == nil && !slices.ContainsFunc(fields, func(m dataset.Member) bool { return slices.Contains(optionKeys, fold(m.Name)) }) {
		c.fail(`an option has no key "text"`)
	}
	return reasoning.Option{Label: c.asText("a label", label), Text: c.asText("an option", text)}
}
