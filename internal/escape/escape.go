// Package escape keeps users' text as text, wherever it is written.
package escape

import (
	"strings"
	"unicode"
)

// Terminal replaces the characters that could drive a terminal. Lines and tabs stay.
func Terminal(text string) string { return strings.Map(Printable, text) }

// Printable is [Terminal] for one character.
func Printable(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}

// Line is for a table's cell: it makes a space of every control character.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

var markdown = strings.NewReplacer(
	`\`, `\\`, "|", `\|`, "*", `\*`, "_", `\_`, "`", "\\`", "~", `\~`, "$", `\$`, "#", `\#`, "](", `]\(`, "<", "&lt;", ">", "&gt;", "&", "&amp;")

// Markdown returns one line that holds no markup and no HTML.
func Markdown(text string) string { return markdown.Replace(Line(text)) }

var latex = strings.NewReplacer(
	`\`, `\textbackslash{}`, "{", `\{`, "}", `\}`, "$", `\$`, "&", `\&`, "#", `\#`, "%", `\%`, "_", `\_`,
	"^", `\textasciicircum{}`, "~", `\textasciitilde{}`, "<", `\textless{}`, ">", `\textgreater{}`, "|", `\textbar{}`,
	"[", "{[}", "]", "{]}", "*", "{*}") // at the start of a row, these would belong to the \\ before

// LaTeX returns a cell of a tabular.
func LaTeX(text string) string { return latex.Replace(Line(text)) }

// Spreadsheet keeps a cell from being run as a formula.
func Spreadsheet(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
