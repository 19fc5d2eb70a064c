//go:build slow

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"pathfinder/internal/hub"
	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/scorecard"
	"pathfinder/kernels"
	"pathfinder/stages/predict"
)

const smolLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

// output runs a program, and decodes each JSON value that it prints.
func output[T any](t *testing.T, input any, program string, args ...string) []T {
	t.Helper()
	stdin, err := json.Marshal(input)
	modeltest.Must(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), t.Output()
	stdout, err := cmd.Output()
	modeltest.Must(t, err)
	return decodeAll[T](t, stdout)
}

func decodeAll[T any](t *testing.T, data []byte) (values []T) {
	for stream := json.NewDecoder(bytes.NewReader(data)); stream.More(); {
		values = append(values, *new(T))
		modeltest.Must(t, stream.Decode(&values[len(values)-1]))
	}
	return values
}

func readAll[T any](t *testing.T, path ...string) []T {
	data, err := os.ReadFile(filepath.Join(path...))
	modeltest.Must(t, err)
	return decodeAll[T](t, data)
}

// runPipeline returns the folder of the results.
func runPipeline(t *testing.T, args ...string) string {
	out := t.TempDir()
	output[any](t, nil, "pf", slices.Concat([]string{"run", "--json", "--out", out, "--store", t.TempDir()}, args)...)
	return out
}

func transformers[T any](t *testing.T, input any, args ...string) []T {
	python := os.Getenv("PF_PYTHON")
	if python == "" {
		t.Skip("set PF_PYTHON to a Python that has oracle/requirements.txt")
	}
	return output[[]T](t, input, python, append([]string{"../../oracle/transformers_says.py"}, args...)...)[0]
}

func TestGreedyOutputEqualsTransformers(t *testing.T) {
	out := runPipeline(t, "testdata/real.hcl", "--limit", "8", "--target", "predict.greedy")
	var prompts, responses []string
	for _, row := range output[predict.Out](t, nil, "pf", "show", "--json", filepath.Join(out, "trial", "predict.greedy")) {
		prompts, responses = append(prompts, row.Prompt), append(responses, row.Response)
	}
	snapshot, err := hub.Model(t.Context(), smolLM2, nil)
	modeltest.Must(t, err)
	if want := transformers[string](t, prompts, "greedy", snapshot.Dir, "100"); len(want) != 8 || !slices.Equal(responses, want) {
		t.Errorf("got %q\nwant %q", responses, want)
	}
}

func TestTransformersAndPEFTLoadWhatIsSaved(t *testing.T) {
	for _, source := range []string{smolLM2, modeltest.Read(t, "qwen2").Dir, modeltest.Read(t, "qwen3").Dir} {
		t.Run(filepath.Base(source), func(t *testing.T) {
			out := runPipeline(t, "testdata/real.hcl", "--limit", "2", "--target", "sft.stacked", "--var", "model="+source)
			tokens := []int32{1, 200, 31, 97, 150, 7, 280, 64}
			var before []float32
			for _, c := range [][]string{{"sft.full", "logits"}, {"sft.stacked", "logits", "peft"}} {
				dir := filepath.Join(out, "trial", c[0])
				m := modeltest.Load(t, modeltest.CPU(t), model.Locate(dir), kernels.F32)
				ours := modeltest.Logits(t, m, modeltest.Text(tokens))[(len(tokens)-1)*m.Vocabulary:]
				for _, loader := range c[1:] {
					modeltest.Near(t, fmt.Sprint(c[0], " by ", loader), ours, transformers[[]float32](t, [][]int32{tokens}, loader, dir)[0], 1e-3)
				}
				if before != nil && max(ours[0]-before[0], before[0]-ours[0]) < 1e-2 {
					t.Error("the adapters change too little to be checked")
				}
				before = ours
			}
		})
	}
}

func TestTheDefaultRunLearnsTheFormat(t *testing.T) {
	out := runPipeline(t, "../../pipelines/full.hcl")
	summary := readAll[scorecard.Summary](t, out, "eval.final", scorecard.File)[0]
	t.Log(summary.Terminal())
	if trained, _ := summary.Result("grpo", scorecard.Group{}); trained.Rows != 48 || trained.Unreadable > 4 || trained.Metrics["branch"].Mean < 0.85 {
		t.Errorf("the trained model scores %+v", trained)
	}
	steps := readAll[map[string]float64](t, out, "grpo.policy", "metrics.jsonl")
	var tied, gap float64
	for _, m := range steps {
		tied += m["frac_reward_zero_std"] / float64(len(steps))
		gap += m["sampling/sampling_logp_difference/mean"] / float64(len(steps))
	}
	t.Logf("%d steps, %.0f%% of groups tied, log-probabilities %.4f apart", len(steps), 100*tied, gap)
	if len(steps) < 12 || tied >= 0.5 || gap >= 0.02 {
		t.Error("want at least 12 steps, most groups untied, and log-probabilities under 0.02 apart")
	}
}
