package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/kernels"
)

func TestResultFollowsTheTargets(t *testing.T) {
	took := func(seconds float64) timing { return timing{Seconds: []float64{seconds}, Tokens: 1000} }
	both := work{Target: target{SpeedUp: 2, Rate: 500}}
	steps := work{Prompts: 10, AfterPrompts: true, Target: target{Rate: 100}}
	for _, c := range []struct {
		row
		want string
	}{
		{row{both, took(2), took(4), ""}, "2.00×\t2×, 500 tokens/s\tmet"},
		{row{both, took(2), took(3), ""}, "MISSED"},
		{row{both, took(3), took(9), ""}, "MISSED"},
		{row{both, took(2), timing{}, "not run"}, "not run\t-\t2×, 500 tokens/s\tunknown without the peer"},
		{row{steps, took(1), timing{}, "not run"}, "100 steps/s\tmet"},
		{row{steps, took(2), timing{}, "not run"}, "MISSED"},
		{row{both, timing{[]float64{1}, 1000, standIn}, took(4), ""}, "NOT A GPU FIGURE (stand-in)"},
	} {
		if got := c.String(); !strings.HasSuffix(got, c.want) {
			t.Errorf("got %q, want it to end in %q", got, c.want)
		}
	}
}

func TestAFailedPeerCostsOnlyItsOwnFigure(t *testing.T) {
	decoding := suites["rehearsal"][3]
	decoding.Device = "cpu"
	for script, want := range map[string]string{
		`echo '{"seconds": [7], "tokens": 21}'`:             "7.00 s, 1 steps/s",
		`echo '{"seconds": [7], "tokens": 24}'`:             "24 tokens a step, but pf did 21",
		"echo a warning >&2; echo out of memory >&2; false": "out of memory",
	} {
		python := filepath.Join(t.TempDir(), "python")
		modeltest.Must(t, os.WriteFile(python, []byte("#!/bin/sh\n"+script), 0o755))
		var table strings.Builder
		err := run(t.Context(), []work{decoding}, python, &table)
		cells := strings.Split(table.String(), "\t")
		if len(cells) < 3 || !strings.HasSuffix(cells[1], "steps/s") || cells[2] != want || (err == nil) != strings.HasSuffix(want, "steps/s") {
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

func TestWorkWithImagesRunsOnATinyModel(t *testing.T) {
	tiny := modeltest.Read(t, "smolvlm").Dir
	grpo, pixels := imageGRPO("GRPO", false), preprocessing("SmolVLM", tiny, "PNG")
	grpo.Model, grpo.Prompts, grpo.Prompt, grpo.Completion, grpo.Steps, pixels.Prompts = tiny, 1, 20, 3, 1, 1
	for want, w := range map[int]work{4 * (20 + 3): grpo, 3 * 64 * 64: pixels} {
		if r, err := compare(t.Context(), w, ""); err != nil || r.mine.Tokens != want {
			t.Errorf("%v did %d a step, want %d: %v", w, r.mine.Tokens, want, err)
		}
	}
}
