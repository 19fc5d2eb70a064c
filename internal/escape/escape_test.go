package escape

import "testing"

func TestTextStaysText(t *testing.T) {
	for _, c := range []struct {
		escape     func(string) string
		text, want string
	}{
		{Terminal, "a\x1b[2J\tb\r\n\u009b", "a\ufffd[2J\tb\ufffd\n\ufffd"},
		{Line, "a\nb\tc\x1b", "a b c "},
		{Markdown, "a|b\n# <img> [l](u) 5% [1, 2]", `a\|b \# &lt;img&gt; [l]\(u) 5% [1, 2]`},
		{LaTeX, "\\input{x}\n5% [1]", `\textbackslash{}input\{x\} 5\% {[}1{]}`},
		{Spreadsheet, " =1+1", "' =1+1"},
		{Spreadsheet, "1+1", "1+1"},
	} {
		if got := c.escape(c.text); got != c.want {
			t.Errorf("%q became %q, want %q", c.text, got, c.want)
		}
	}
}
