package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pathfinder/internal/llm/llmtest"
	"pathfinder/internal/runner"
	"pathfinder/internal/scorecard"
)

const judged = `
llm "api" {
  model       = "big"
  base_url    = %q
  price       = { input = 1, output = 1 }
  batch       = %v
}
source "test" { path = "items.jsonl" }
predict "answers" {
  for_each    = { api = llm.api, local = %q }
  model       = each.value
  input       = source.test
  prompt      = "{{.Question}}"
  max_tokens  = 4
  temperature = 0
  batch_size  = 2
}
eval "plain" { input = predict.answers }
eval "judged" {
  input        = predict.answers["api"]
  judge        = llm.api
  open_answers = "judge"
}
`

const judgedItems = `{"question": "Case 1?", "options": ["iron", "zinc"], "answer": "B", "reasoning": "SECRET"}
{"question": "Case 2?", "options": ["iron", "zinc"], "answer": "A"}
{"question": "Case 3?", "options": ["iron", "zinc"], "answer": "B"}
{"question": "Case 4?", "options": ["iron", "zinc"], "answer": "B"}
{"question": "Case 5?", "answer": "kidney"}
{"question": "Case 6?", "answer": "liver"}
`

// answerAndJudge fails to answer case 4, and to judge case 3.
func answerAndJudge(_ int, r llmtest.Request) llmtest.Reply {
	switch r.Format.Schema.Name + caseNumber.FindStringSubmatch(r.Body)[1] {
	case "4":
		return llmtest.Reply{Finish: "content_filter"}
	case "5", "6":
		return llmtest.Reply{Text: "Answer: renal", Finish: "length"}
	case "steps1":
		return llmtest.Reply{Text: `{"options": [{"label": "B", "steps": 3}, {"label": "A", "steps": 2}]}`}
	case "steps2":
		return llmtest.Reply{Text: `{"options": [{"label": "A", "steps": 0}, {"label": "B", "steps": 1}]}`}
	case "steps3":
		return llmtest.Reply{Text: `{"options": [{"label": "A", "steps": 1}]}`}
	case "answer5":
		return llmtest.Reply{Text: `{"verdict": "right"}`}
	case "answer6":
		return llmtest.Reply{Text: `{"verdict": "wrong"}`}
	}
	return llmtest.Reply{Text: "The answer is (B)."}
}

func (l lab) summary(address string) *scorecard.Summary {
	s, err := scorecard.Read(filepath.Join(l.dir, "out", address))
	l.check(err)
	return s
}

func TestAnLLMAnswersAndJudges(t *testing.T) {
	for _, batch := range []bool{false, true} {
		server, l := llmtest.Start(t, answerAndJudge), lab{t, t.TempDir()}
		model, err := filepath.Abs("../../internal/model/testdata/qwen3")
		l.check(err)
		l.write("p.hcl", fmt.Sprintf(judged, server.URL, batch, model))
		l.write("items.jsonl", judgedItems)

		planning := exec.Command("pf", "plan", "p.hcl", "--json")
		planning.Dir = l.dir
		output, err := planning.Output()
		var plan runner.Plan
		l.check(err)
		l.check(json.Unmarshal(output, &plan))
		if plan.Requests != 6+7 || plan.CostUSD == 0 || len(server.Requests()) > 0 { // the judge's 6, and their repairs
			t.Errorf("the plan is %s", output)
		}

		l.finish()
		requests := server.Requests()
		if want := `{"model":"big","messages":[{"role":"user","content":"Case 1?"}],"max_completion_tokens":4,"temperature":0}`; len(requests) != 6+5+2 ||
			!slices.ContainsFunc(requests, func(r llmtest.Request) bool { return r.Body == want }) ||
			slices.ContainsFunc(requests, func(r llmtest.Request) bool { return strings.Contains(r.Body, "SECRET") }) {
			t.Errorf("the server got %+v", requests)
		}
		l.checkJudging()
		if l.finish("--force", "predict.answers", "--force", "eval.judged"); len(server.Requests()) > len(requests) {
			t.Error("a reply was bought twice")
		}
	}
}

func (l lab) checkJudging() {
	plain, judged := l.summary("eval.plain"), l.summary("eval.judged")
	r, _ := plain.Result("api", scorecard.Group{})
	if _, explored := r.Metrics["step_exploration"]; explored || r.Rows != 6 || r.Failed != 1 || r.CutOff != 2 || r.Metrics["accuracy"].Mean != 2.0/6 || len(plain.Comparisons) == 0 {
		l.Errorf("with no judge: %+v", r)
	}
	if r, _ = judged.Result("api", scorecard.Group{}); r.Rows != 6 || r.Unjudged != 1 || r.Metrics["accuracy"].Mean != 0.5 || r.Metrics["exact_match"].Mean != 0 {
		l.Errorf("with a judge: %+v", r)
	}
	for answer, want := range map[string][2]float64{"right": {5, 1}, "wrong": {0.5, 0.25}} {
		r, _ := judged.Result("api", scorecard.Group{By: scorecard.ByAnswer, Value: answer})
		if got := [2]float64{r.Metrics["step_exploration"].Mean, r.Metrics["branch_exploration"].Mean}; got != want {
			l.Errorf("%s answers explore %v, want %v", answer, got, want)
		}
	}
}

func TestAnLLMIsShownTheImages(t *testing.T) {
	server, l := llmtest.Script(t, llmtest.Reply{Text: "Yes."}), lab{t, t.TempDir()}
	var scan bytes.Buffer
	l.check(png.Encode(&scan, image.NewGray(image.Rect(0, 0, 8, 8))))
	l.write("scan.png", scan.String())
	l.write("items.csv", "question,answer,image\nIs it dark?,yes,scan.png\n")
	l.write("p.hcl", fmt.Sprintf(`
llm "api" {
  model    = "big"
  base_url = %q
}
source "test" { path = "items.csv" }
predict "api" {
  model = llm.api
  input = source.test
}
eval "final" { input = predict.api }`, server.URL))
	l.finish()
	r, _ := l.summary("eval.final").Result("api", scorecard.Group{})
	if sent := server.Requests()[0].Messages; len(sent) != 1 || len(sent[0].Images) != 1 || r.Metrics["accuracy"].Mean != 1 {
		t.Errorf("sent %+v, and scored %+v", sent, r)
	}
}
