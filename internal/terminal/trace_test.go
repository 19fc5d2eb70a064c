package terminal

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func shown(coloured bool, pieces ...string) string {
	var out strings.Builder
	trace := &Trace{out: &out, coloured: coloured}
	for _, piece := range pieces {
		_, _ = trace.Write([]byte(piece))
	}
	_ = trace.Close()
	return out.String()
}

func TestEntitiesAndVerdictsAreColoured(t *testing.T) {
	got := shown(true, " <finding>rub</finding> if K < 3: <Rule out>A <x>y</x> z</rule_out><support>B</support><answer>B")
	want := faint + "<finding>" + cyan + "rub" + faint + "</finding>" + plain + " if K < 3: " +
		faint + "<Rule out>" + red + "A " + faint + "<x>" + cyan + "y" + faint + "</x>" + red + " z" +
		faint + "</rule_out><support>" + green + "B" + faint + "</support><answer>" + bold + "B" + plain + "\n"
	if got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestTextIsShownAsItComes(t *testing.T) {
	var out strings.Builder
	trace := &Trace{out: &out, coloured: true}
	for _, step := range [][2]string{{"38 \xc2", "38 "}, {"\xb0C <supp", "°C "}, {"ort>A", faint + "<support>" + green + "A" + plain}} {
		out.Reset()
		if _, err := trace.Write([]byte(step[0])); err != nil || out.String() != step[1] {
			t.Errorf("%q showed %q, want %q: %v", step[0], out.String(), step[1], err)
		}
	}
}

func TestOnlyOurColoursReachTheTerminalHoweverTheTextIsCut(t *testing.T) {
	ours := regexp.MustCompile(`\x1b\[0[;0-9]*m`)
	parts := []string{"<", ">", "</", "support", "a", " ", "\n", "\r", "\x1b[2J", "\x1b]0;x\a", "\xc2", "\x9b", "\u202e", "é", "\x00"}
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "pieces")
		want := shown(false, strings.Join(pieces, ""))
		if !utf8.ValidString(want) || strings.ContainsFunc(want, func(r rune) bool { return unicode.IsControl(r) && r != '\n' || r == '\u202e' }) {
			t.Fatalf("shown as %q", want)
		}
		for _, coloured := range []bool{false, true} {
			if got := ours.ReplaceAllString(shown(coloured, pieces...), ""); got != want {
				t.Fatalf("in pieces: %q, whole: %q", got, want)
			}
		}
	})
}
