//go:build slow

package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
)

var (
	savedAs = regexp.MustCompile("as `([\\w.]+)`:$")
	varying = regexp.MustCompile(`\d+\.\ds\b| +`) // times, and the padding around them
)

// The page's files are saved, its commands run, and each "text" block must be in what the last command printed.
func TestTheTutorialWorksAsWritten(t *testing.T) {
	c := classroom{t, t.TempDir()}
	var printed []byte
	for _, s := range snippets(manual(t)["../../docs/tutorial.md"]) {
		switch name := savedAs.FindStringSubmatch(s.lead); {
		case name != nil:
			c.write(name[1], s.text)
		case s.language == "sh":
			shell := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", s.text)
			shell.Dir = c.dir
			var err error
			printed, err = shell.CombinedOutput()
			if t.Logf("$ %s%s", s.text, printed); err != nil {
				t.Fatal(err)
			}
		case s.language == "text":
			if !strings.Contains(varying.ReplaceAllString(string(printed), ""), varying.ReplaceAllString(s.text, "")) {
				t.Errorf("the page shows\n%s", s.text)
			}
		}
	}
	holdsText(t, "the shared traces", string(c.pf("show", "their-traces", "--json")), true, "<support>")
	_, err := model.ReadConfig(c.dir + "/their-model")
	modeltest.Must(t, err)
}
