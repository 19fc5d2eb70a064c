package tokenizer

import (
	"strings"
	"testing"

	"github.com/ardanlabs/jinja"
)

func TestCountingCallsChangesNoText(t *testing.T) {
	for _, tag := range []string{"{% macro f(n, s=')') %}", "{%- macro f(n, s='') -%}", "{%macro f(n,\n s='é')%}"} {
		source := " " + tag + "\n  {{ n }}{{ s }} {% if n > 0 %}{{ f(n - 1) }}{% endif %}\n{% endmacro %}\n{{ f(2) }}"
		plain, err := jinja.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		want, _ := plain.Render(nil)
		counted, _ := compileTemplate(source)
		if got, err := counted.render(nil); got != want || !strings.Contains(got, "0") || err != nil {
			t.Errorf("%s gives %q and %v, want %q", tag, got, err, want)
		}
		endless, _ := compileTemplate(strings.Replace(source, "n - 1", "n", 1))
		if _, err := endless.render(nil); err == nil || !strings.Contains(err.Error(), "the limit of 10000 times") {
			t.Errorf("%s without end gives %v", tag, err)
		}
	}
}
