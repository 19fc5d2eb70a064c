package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pathfinder/internal/llm/llmtest"
	"pathfinder/pipelines"
)

func TestEveryShippedPipelineIsValidAsInitWritesIt(t *testing.T) {
	c := classroom{t, t.TempDir()}
	for _, name := range pipelines.Names() {
		c.pf("init", name, "--dir", name)
		c.pf("validate", filepath.Join(name, name+".hcl"))
		for _, named := range samplePath.FindAllStringSubmatch(c.read(filepath.Join(name, name+".hcl")), -1) {
			c.pf("show", filepath.Join(name, named[1]), "--limit", "1")
		}
	}
}

var samplePath = regexp.MustCompile(`"(sample/[^"]*)"`)

func TestEvaluateBuysNothingUntilItHasABudget(t *testing.T) {
	server := llmtest.Script(t, llmtest.Reply{Text: "<answer>A</answer>"})
	c := classroom{t, t.TempDir()}
	c.pf("init", "evaluate")
	run := []string{
		"run", "pipelines/evaluate.hcl", "--var-file", "pipelines/tiny/evaluate.hcl",
		"--var", "policy=served", "--var", "base_url=" + server.URL, "--var", "price={ input = 1, output = 1 }",
	}
	said, err := c.command(run...).CombinedOutput()
	if err == nil || !strings.Contains(string(said), "budget") || len(server.Requests()) > 0 {
		t.Errorf("after %d requests: %s", len(server.Requests()), said)
	}
	holdsText(t, "with a budget", string(c.pf(append(run, "--var", "budget_usd=1")...)), true, "25.0%")
}
