package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pathfinder/bench/internal/machine"
	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/kernels"
)

func TestResultFollowsTheTargets(t *testing.T) {
	took := func(seconds ...float64) timing { return timing{Seconds: seconds, Tokens: 1000} }
	holding := func(bytes int64) timing { return timing{Seconds: []float64{1}, PeakBytes: bytes} }
	rate, steps := work{Kind: sft, LeastRate: 500}, work{Kind: decode, Device: "cuda", Prompts: 10, LeastRate: 100}
	twice := peer{Name: "TRL", SpeedUp: 2}
	for _, c := range []struct {
		comparison
		want string
	}{
		{comparison{rate, twice, took(9, 1, 3), took(4), "", 1.5}, "TRL: 4.00 s, 250 tokens/s | 2.00× | 2×, 500 tokens/s | met | 75% (1.50 s)"},
		{comparison{rate, twice, took(2), took(3), "", 0}, "MISSED"},
		{comparison{rate, twice, took(3), took(9), "", 0}, "MISSED"},
		{comparison{rate, twice, took(2), timing{}, "not run", 0}, "not run | - | 2×, 500 tokens/s | unknown without the peer"},
		{comparison{steps, peer{}, took(1), timing{}, "not run", 0}, "100 steps/s | met"},
		{comparison{steps, peer{}, took(2), timing{}, "not run", 0}, "MISSED"},
		{comparison{work{MostSeconds: 300}, peer{}, took(301), timing{}, "-", 0}, "300 s | MISSED"},
		{comparison{work{MostMemory: 0.5}, twice, holding(10), holding(20), "", 0}, "2.00× less | 2× less | met"},
		{comparison{work{MostMemory: 0.5}, twice, holding(11), holding(20), "", 0}, "2× less | MISSED"},
		{comparison{rate, twice, timing{Seconds: []float64{1}, Device: standIn}, took(4), "", 0}, "NOT A GPU FIGURE (stand-in)"},
	} {
		lines := c.lines()
		if got := markdown(lines[len(lines)-1]); !strings.Contains(got, c.want) {
			t.Errorf("got %q, want it to hold %q", got, c.want)
		}
	}
}

func TestAnyDifferenceInTheWorkIsNamed(t *testing.T) {
	w := work{Kind: sft, Model: smol, Greedy: true}
	mine := timing{Seconds: []float64{1, 1}, Tokens: 20, Sequences: 2, Trained: 9, Updates: 2, FirstLoss: 3, Greedy: [][]int32{{1, 2, 3, 4, 5}, {5, 6, 7, 8, 9}}}
	for want, change := range map[string]func(*timing){
		"":                   func(t *timing) { t.FirstLoss = 3.01 },
		"timed steps":        func(t *timing) { t.Seconds = t.Seconds[1:] },
		"tokens":             func(t *timing) { t.Tokens++ },
		"sequences":          func(t *timing) { t.Sequences++ },
		"trained parameters": func(t *timing) { t.Trained++ },
		"optimizer steps":    func(t *timing) { t.Updates++ },
		"first loss: 3.1":    func(t *timing) { t.FirstLoss = 3.1 },
		"first loss: NaN":    func(t *timing) { t.FirstLoss = math.NaN() },
		"greedy sample 1":    func(t *timing) { t.Likeliest[1][1] = []int32{0, 7} },
		"greedy samples":     func(t *timing) { t.Likeliest = nil },
	} {
		theirs := mine
		theirs.Likeliest = [][][]int32{{{1}, {2, 0}, {3}}, {{5}, {0, 6}, {0}}}
		change(&theirs)
		if err := sameWork(w, mine, theirs); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for likeliest, same := range map[string]bool{"B A The": true, "B As The": false} {
		if err := sameWork(work{Kind: ask}, timing{Answer: "A"}, timing{Answer: likeliest}); (err == nil) != same {
			t.Errorf("A beside %s: %v", likeliest, err)
		}
	}
}

func TestAFailedPeerCostsOnlyItsOwnFigure(t *testing.T) {
	decoding := suites["rehearsal"][3]
	decoding.Device = "cpu"
	for script, want := range map[string]string{
		`echo '{"seconds": [9, 7, 7, 7], "tokens": 21, "sequences": 3}'`: "7.00 s, 3 tokens/s",
		`echo '{"seconds": [9, 7, 7, 7], "tokens": 24, "sequences": 3}'`: "tokens a step: 24, but 21 in pf",
		"echo a warning >&2; echo out of memory >&2; false":              "out of memory",
	} {
		python := filepath.Join(t.TempDir(), "python")
		modeltest.Must(t, os.WriteFile(python, []byte("#!/bin/sh\n"+script), 0o755))
		t.Setenv("PYTHON", python)
		var cells []string
		b := bench{peers: "all", print: func(line []string) { cells = line }}
		err := b.run(t.Context(), []work{decoding})
		if cells == nil || !strings.HasSuffix(cells[1], "tokens/s") || cells[2] != "transformers: "+want || (err == nil) != strings.HasSuffix(want, "tokens/s") {
			t.Errorf("got %q and %v, want a peer of %q", cells, err, want)
		}
	}
}

func TestShapesHaveThePublishedSizes(t *testing.T) {
	for config, want := range map[string]int{string(qwen7B): 7_615_616_512, string(qwenHalfB): 494_032_768} {
		c, err := model.ParseConfig([]byte(config))
		modeltest.Must(t, err)
		got := 0
		for _, p := range model.New(nil, c, kernels.BF16).Trainable() {
			got += p.Value.Len()
		}
		if got != want {
			t.Errorf("%s has %d weights, want %d", config, got, want)
		}
	}
}

// A token costs training 6 FLOPs a weight, and a step of decoding reads each weight once.
func TestLimitsFollowTheRulesOfThumb(t *testing.T) {
	const weights = 494e6
	limits := machine.Limits{FLOPs: 1e12, AVX2FLOPs: 1e11, Bytes: 1e10}
	for want, w := range map[float64]work{
		6 * weights * 50 / limits.FLOPs:     {Kind: sft, Prompts: 5, Completion: 10},
		6 * weights * 50 / limits.AVX2FLOPs: {Kind: sft, Prompts: 5, Completion: 10, AVX2: true},
		2 * weights * 9 / limits.Bytes:      {Kind: decode, Prompts: 5, Prompt: 10, Completion: 10, AfterPrompts: true},
		2 * weights * 9000 / limits.FLOPs:   {Kind: decode, Prompts: 1000, Prompt: 1, Completion: 10, AfterPrompts: true},
		// PEFT counts 35,192,832 weights in the adapter.
		(weights + 35.2e6) * (2*9/limits.Bytes + 6*80/limits.FLOPs): {Kind: grpo, Prompts: 2, Generations: 4, Completion: 10},
	} {
		w.Device, w.Config = "cpu", qwenHalfB
		j, err := prepare(t.Context(), w, "", "")
		if got := leastSeconds(j, limits); err != nil || !(math.Abs(got/want-1) < 0.005) {
			t.Errorf("%v takes at least %g s, want %g: %v", w, got, want, err)
		}
	}
}

func TestQuestionsAreJustAsLongAsAsked(t *testing.T) {
	tiny, err := filepath.Abs(modeltest.Read(t, "smolvlm").Dir)
	modeltest.Must(t, err)
	t.Chdir("..")
	for want, w := range map[int]work{
		2 * (50 + 9):  {Kind: sft, Prompts: 2, Prompt: 50, Completion: 9},
		4 * (500 + 3): {Kind: grpo, Prompts: 1, Generations: 4, Prompt: 500, Completion: 3, Options: 10, Format: "JPEG", Steps: 1},
		3 * 64 * 64:   {Kind: preprocess, Prompts: 1, Format: "PNG"},
	} {
		w.Model, w.Device = tiny, "cpu"
		j, err := prepare(t.Context(), w, t.TempDir(), "")
		modeltest.Must(t, err)
		if got, err := new(bench).timePF(t.Context(), j); err != nil || got.Tokens != want || got.Sequences != w.Prompts*max(w.Generations, 1) {
			t.Errorf("%v did %d tokens in %d sequences a step, want %d: %v", w, got.Tokens, got.Sequences, want, err)
		}
	}
}
