package main

import (
	"path/filepath"
	"strings"
	"testing"

	"pathfinder/internal/llm/llmtest"
	"pathfinder/internal/model/modeltest"
	"pathfinder/pipelines"
)

func TestInitKnowsEveryShippedPipeline(t *testing.T) {
	files, err := filepath.Glob("../../pipelines/*.hcl")
	modeltest.Must(t, err)
	c := classroom{t, t.TempDir()}
	for _, file := range files {
		if name := strings.TrimSuffix(filepath.Base(file), ".hcl"); name != "sets" {
			c.pf("init", name, "--dir", name)
			c.pf("validate", filepath.Join(name, name+".hcl"))
		}
	}
	if len(files)-1 != len(pipelines.Names()) {
		t.Errorf("init offers %v", pipelines.Names())
	}
}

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
