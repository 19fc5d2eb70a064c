// Package terminal shows a trace to a person while a model writes it.
package terminal

import (
	"io"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"pathfinder/internal/escape"
	"pathfinder/reasoning"
)

const (
	plain  = "\x1b[0m"
	faint  = "\x1b[0;2m"
	bold   = "\x1b[0;1m"
	cyan   = "\x1b[0;36m"
	green  = "\x1b[0;1;32m"
	red    = "\x1b[0;1;31m"
	maxTag = 16 // open at once; a model that never closes one must not slow the rest
)

// Trace passes on what is written to it as soon as it can, with nothing that could
// drive a terminal. Colour only adds to the text: every tag stays in it.
type Trace struct {
	out      io.Writer
	coloured bool
	pending  string // the start of a character or of a marker
	open     []reasoning.Marker
	last     rune // that was shown; 0 at first
}

// NewTrace colours if out is a terminal, unless NO_COLOR or TERM says not to.
func NewTrace(out io.Writer) *Trace {
	file, ok := out.(*os.File)
	return &Trace{out: out, coloured: ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (t *Trace) Write(p []byte) (int, error) {
	t.pending += string(p)
	_, err := io.WriteString(t.out, t.take(false))
	return len(p), err
}

// Close shows what was held back, and ends the line.
func (t *Trace) Close() error {
	rest := t.take(true)
	if t.last != 0 && t.last != '\n' {
		rest += "\n"
	}
	_, err := io.WriteString(t.out, rest)
	return err
}

// take returns what can be shown now. It ends in plain style, so that a process that
// is killed leaves the terminal as it was.
func (t *Trace) take(ended bool) string {
	var shown strings.Builder
	style := plain
	show := func(size int, wanted string) {
		if t.coloured && wanted != style {
			shown.WriteString(wanted)
			style = wanted
		}
		for _, r := range t.pending[:size] {
			if t.last != 0 || r != ' ' { // a reply may open with its template's space
				t.last = harmless(r)
				shown.WriteRune(t.last)
			}
		}
		t.pending = t.pending[size:]
	}
	for t.pending != "" {
		marker, unfinished := reasoning.LeadingMarker(t.pending)
		if !ended && (unfinished && t.coloured || !utf8.FullRuneInString(t.pending)) {
			break
		}
		if marker.Len > 0 {
			t.note(marker)
			show(marker.Len, faint)
			continue
		}
		_, size := utf8.DecodeRuneInString(t.pending)
		show(size, t.style())
	}
	show(0, plain)
	return shown.String()
}

// harmless also takes out the marks that make a terminal show text in another order.
func harmless(r rune) rune {
	if unicode.Is(unicode.Bidi_Control, r) {
		return unicode.ReplacementChar
	}
	return escape.Printable(r)
}

func (t *Trace) note(m reasoning.Marker) {
	if i := slices.IndexFunc(t.open, func(o reasoning.Marker) bool { return o.Name == m.Name }); i >= 0 {
		t.open = t.open[:i]
	}
	if !m.Closes {
		t.open = append(t.open[max(len(t.open)+1-maxTag, 0):], m)
	}
}

func (t *Trace) style() string {
	if len(t.open) == 0 {
		return plain
	}
	switch m := t.open[len(t.open)-1]; {
	case m.Verdict == reasoning.Support:
		return green
	case m.Verdict == reasoning.Refute:
		return red
	case m.Answers:
		return bold
	case m.Mentions:
		return cyan
	}
	return plain
}
