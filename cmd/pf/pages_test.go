//go:build slow

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

const clinicTraining = `
source "drill" { path = "drill.jsonl" }
tracer "drill" { input = source.drill }
extract "drill" { input = source.drill }
edges "drill" { input = extract.drill }
sft "m" {
  model         = %q
  input         = tracer.drill
  prompt        = "Q: {{.Question}}"
  max_steps     = %d
  batch_size    = 2
  learning_rate = 1e-2
}
grpo "m" {
  model       = sft.m
  input       = edges.drill
  batch_size  = 1
  max_tokens  = 24
  max_steps   = 16
  beta        = 0.04
  lora        = { rank = 2 }
}
predict "tiny" {
  for_each   = { sft = sft.m, grpo = grpo.m }
  model      = each.value
  input      = source.drill
  max_tokens = 24
}
eval "tiny" { input = predict.tiny }
`

func newTrainingClinic(t *testing.T, steps int) lab {
	model, err := filepath.Abs("../../internal/model/testdata/qwen3")
	l := newClinic(t, fmt.Sprintf(clinicTraining, model, steps))
	l.check(err)
	var drill strings.Builder
	for n := range 6 {
		fmt.Fprintf(&drill, `{"question": "Case %d?", "options": ["iron", "zinc"], "answer": "B", "reasoning": "<answer>%c</answer>"}`+"\n", 20+n, 'A'+n%2)
	}
	l.write("drill.jsonl", drill.String())
	return l
}

func TestPagesInABrowser(t *testing.T) {
	l, b := newTrainingClinic(t, 60), newBrowser(t)
	l.finish()
	report := "file://" + filepath.Join(l.dir, "out", "report.html")
	readTheReport(b, report)
	reviewByEachProtocol(b, l)

	l.finish()
	b.open(report)
	b.see(".examples", "a reviewer failed its consistency")
	b.see(".intervals > div", "Consistency50.0%1 of 2")
	b.see("tr", "Right10")
	b.see("tr", "Wrong10")
	b.see("tr", "StepExploration")
	b.inspect("overview")

	said, err := exec.Command(cmp.Or(os.Getenv("PF_PYTHON"), "python3"), "../../oracle/tensorboard_says.py", filepath.Join(l.dir, "out", "grpo.m")).Output()
	var scalars map[string][][2]float64
	if err != nil || json.Unmarshal(said, &scalars) != nil || len(scalars["train/rewards/accuracy/mean"]) != 16 {
		t.Errorf("TensorBoard found %s, %v", said, err)
	}
}

func readTheReport(b browser, report string) {
	b.open(report)
	for _, title := range []string{"Loss", "KL", "Length in tokens", "Step reward", "Commonest edge types", "Path length"} {
		b.see(".card:has(polyline, .bars, .bar) h3", title)
	}
	b.eval(`page.overview.stages.find(s => s.scores).scores.paper.cases = {benchmark: "MedQA", base: 57.3, sft: 64.1, grpo: 66.3, rows: 1273, same: true}, route(), 0`)
	b.see(".intervals .paper", "Paper: + GRPO66.3%published")
	b.inspect("paper")
	b.click("nav a", "Items")
	b.see(".row", "case-9")
	b.inspect("list")
	b.press("/onerror" + kb.Enter)
	b.await("document.querySelector('.row:only-child:focus')")
	b.press(kb.Enter)
	b.see(".stem", "Case 1 "+hostileMarkup)
	if b.eval("window.hacked ?? document.images.length") != "0" {
		b.Error("a question's markup was taken as markup")
	}

	b.open(report + "#items?stage=unfold.cases&q=crushing&n=0")
	b.await("document.querySelectorAll('.sheet .node').length === 40 && document.querySelectorAll('.sheet .edge.pruned').length === 10")
	b.inspect("wide")
	b.eval("document.querySelector('.step').focus(), 0")
	b.see(".node.lit", "no friction rub")
	b.click(".node", "Aortic dissection")
	b.see("mark.lit", "option C")

	b.open(report + "#items?stage=eval.final&q=case-2&n=0")
	b.see(".step.failed", "“hunch” matches no node")
	b.await("document.images[0].naturalWidth === 400")
	b.click(".node", "sign 2")
	b.inspect("response")

	b.eval(`{
	  const film = (width, height) => Object.assign(document.createElement('canvas'), {width, height}).toDataURL();
	  const images = [film(1500, 300), film(200, 900), film(640, 640), ''];
	  show(frame.main, itemView({kind: 'report', question: 'Report these.', answer: 'Findings: none.', images}));
	  0
	}`)
	b.await("[...document.images].every(e => e.naturalWidth)")
	b.see(".fact", "Reference report")
	b.inspect("films")

	// The layout holds for any graph, cycles and all.
	for seed := range 20 {
		b.eval(fmt.Sprintf(`{
		  let state = %d + 1;
		  const draw = n => (state = state * 48271 %% 2147483647) %% n, count = 2 + draw(30);
		  const nodes = Array.from({length: count}, (_, id) => ({id, text: 'word '.repeat(1 + draw(8)), type: draw(4) ? 'fact' : 'option'}));
		  const edges = Array.from({length: draw(2 * count)}, () => ({from: draw(count), to: draw(count), relation: 'derive'}));
		  show(frame.main, graphView({nodes, edges}, () => {}).element);
		  redraw();
		  0
		}`, seed))
		if found := b.eval(flaws); found != "" {
			b.Errorf("random graph %d: %s", seed, found)
		}
	}
}

func reviewByEachProtocol(b browser, l lab) {
	begin := func(protocol, stage string) {
		b.Helper()
		b.click(fmt.Sprintf(".set[data-protocol=%s] a[href*='%s']", protocol, stage), "Begin")
	}
	url, kill := l.review("--sample", "2")
	b.open(url + "#review")
	b.see("form", "Continue")
	b.press("first reviewer" + kb.Enter)
	b.see(".card", "Quality check")
	b.inspect("protocols")
	begin("quality", "unfold.cases")
	b.see(".pager", "1 of 2")
	b.press("y")
	b.inspect("quality")
	b.press("yy")
	b.see(".pager", "2 of 2")
	b.press("tno link" + kb.Enter + "yny")
	begin("steps", "eval.final")
	for n := 1; n <= 2; n++ {
		b.see(".pager", fmt.Sprint(n, " of 2"))
		b.inspect("steps")
		for range len(b.eval("'.'.repeat(document.querySelectorAll('.count').length)")) {
			b.press(fmt.Sprint(n) + kb.Enter)
		}
	}
	b.see(".set[data-protocol=steps]", "2 of 2")
	kill()

	url, kill = l.review("--sample", "2", "--blind", "--reviewer", "first reviewer")
	b.open(url)
	begin("blind", "eval.final")
	for n := 1; n <= 2; n++ {
		b.see(".pager", fmt.Sprint(n, " of 2"))
		b.inspect("blind")
		b.press("y")
	}
	b.see(".card", "2 of 2")
	kill()

	url, kill = l.review("--sample", "2", "--reviewer", "first reviewer")
	b.open(url + "#review?protocol=quality&stage=unfold.cases&n=1")
	b.see(".saved", "Saved")
	if got := b.eval("[...document.querySelectorAll('[aria-pressed=true]')].map(e => e.firstChild.data) + ' ' + document.querySelector('.answer-bar > input').value"); got != "Yes,No,Yes no link" {
		b.Errorf("after a restart, the answer is %q", got)
	}
	kill()
	b.press("n")
	b.see(".alert", "The answer was not saved")
}

func TestPagesFollowATraining(t *testing.T) {
	l, b := newTrainingClinic(t, 1_000_000), newBrowser(t)
	url, _ := l.review()
	b.open(url)
	b.see("tr", "sft.mnot run")
	run := l.command("")
	l.check(run.Start())
	defer func() { _, _ = run.Process.Kill(), run.Wait() }()
	b.see("tr", "sft.mrunning")
	b.see(".card:has(polyline) h3", "Loss")
	line := "document.querySelector('polyline').getAttribute('points')"
	b.await(fmt.Sprintf("%s !== %q", line, b.eval(line)))

	report := exec.Command("pf", "report", "p.hcl")
	report.Dir = l.dir
	if said, err := report.CombinedOutput(); err != nil {
		t.Fatalf("while the store is locked: %s", said)
	}
	b.open("file://" + filepath.Join(l.dir, "out", "report.html"))
	b.see(".card:has(polyline) h3", "Loss")
}
