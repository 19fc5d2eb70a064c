package config

import (
	"strings"
	"testing"
)

func TestAFilePastALimitIsRefusedUnparsed(t *testing.T) {
	for text, want := range map[string]string{
		"x = " + strings.Repeat("[", 1001):                                  "Nested too deeply",
		"x = " + strings.Repeat("!", 50_001) + "true":                       "Too many operators",
		"x = y" + strings.Repeat("[z]", 50_001):                             "Too many operators",
		`x = "` + strings.Repeat("%{if y}", 50_001) + `"`:                   "Too many operators",
		"x = [" + strings.Repeat(`"a (b-c", `, 2000) + "]":                  "",
		`x = "` + strings.Repeat("a", 2<<20) + `"`:                          "",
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
