package config

import (
	"strings"
	"testing"
)

func TestAFilePastALimitIsRefusedUnparsed(t *testing.T) {
	for text, want := range map[string]string{
		"x = " + strings.Repeat("[", 500_000):                               "Nested too deeply",
		strings.Repeat("#\n", mostBytes):                                    "File too large",
		"\xff\xfex\x00=\x001\x00":                                           "Not UTF-8",
		"x = " + strings.Repeat("[", 999) + strings.Repeat("]", 999) + "\n": "",
	} {
		_, err := Format("p.hcl", []byte(text))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %.200v", want, err)
		}
	}
}
