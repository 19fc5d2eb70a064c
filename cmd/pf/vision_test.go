//go:build slow

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pathfinder/internal/features"
	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/policy"
	"pathfinder/internal/processor"
	"pathfinder/internal/scorecard"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

const smolVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"

// seesAsTransformers compares the ids, pixels and logits of a question with two images
// that are not square. Each loader is a command of oracle/transformers_says.py.
func seesAsTransformers(t *testing.T, m stage.Model, split *bool, tolerance float64, loaders ...string) (logits []float32) {
	p := policy.New()
	p.Model, p.Template, p.Device, p.Precision, p.Split = m, "{{.Question}}", "cpu", "fp32", split
	_, err := p.Prepare(t.Context(), stage.Env{Store: t.TempDir(), Logf: t.Logf})
	modeltest.Must(t, err)
	modeltest.Must(t, p.Open(t.Context()))
	defer p.Close()
	item := reasoning.Item{Question: "How do the two differ?", Images: modeltest.Stored(t, p.Env.Store, "wide.png", "tall.png")}
	prompt, err := p.Prompt(item)
	modeltest.Must(t, err)
	ours, err := p.Plan()
	modeltest.Must(t, err)
	defer ours.Free()
	modeltest.Must(t, ours.Load())
	logits = modeltest.Logits(t, ours, modeltest.Sample{Asked: modeltest.Asked{Prompt: prompt.Prompt}}.Batch())[prompt.Shared()*ours.Vocabulary:]

	base, settings := model.Locate(p.Dir).Base, processor.Settings{Split: split}
	cutter, err := processor.Load(base, settings)
	modeltest.Must(t, err)
	paths := []string{modeltest.ImageFile(t, "wide.png"), modeltest.ImageFile(t, "tall.png")}
	asked := map[string]any{"question": item.Question, "images": paths, "split": split}
	for _, loader := range loaders {
		theirs := transformers[modeltest.Sample](t, []any{asked}, loader, p.Dir)[0]
		theirs.Images = []string{"wide.png", "tall.png"}
		if want := theirs.Shown(t, base, settings).Tokens; !slices.Equal(prompt.Tokens, want) {
			t.Fatalf("%s: the tokens are %v, want %v", loader, prompt.Tokens, want)
		}
		modeltest.Near(t, loader+": pixels", modeltest.Pixels(t, cutter, paths), theirs.Pixels, 1e-4)
		modeltest.Near(t, loader+": logits", logits, theirs.LastLogits, tolerance)
	}
	return logits
}

func TestRealSmolVLMSeesAsInTransformers(t *testing.T) {
	seesAsTransformers(t, stage.Model{Hub: smolVLM}, new(false), 1e-3, "look")
}

// Each is trained with other preprocessing than its source's files say, or than is the default.
func TestTransformersAndPEFTLoadWhatIsSavedWithItsProcessor(t *testing.T) {
	for _, family := range modeltest.Seeing {
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			out := runPipeline(t, "testdata/look.hcl", "--limit", "2", "--target", "sft.adapted", "--var", "model="+modeltest.Read(t, family).Dir)
			dir := filepath.Join(out, "trial", "sft.adapted")
			adapted := seesAsTransformers(t, stage.Model{Dir: dir}, nil, 1e-4, "look", "peft-look")
			if base := seesAsTransformers(t, stage.Model{Dir: filepath.Join(dir, "base")}, nil, 0); max(base[0]-adapted[0], adapted[0]-base[0]) < 1e-3 {
				t.Error("the adapter changes too little to be checked")
			}
		})
	}
}

func TestATrainedModelLooks(t *testing.T) {
	for _, family := range modeltest.Seeing {
		out := runPipeline(t, "testdata/look.hcl", "--target", "eval.scores", "--var", "model="+modeltest.Read(t, family).Dir)
		for set, bounds := range map[string][2]float64{"test": {0.8, 1}, "shuffled": {0.1, 0.4}} { // chance is 0.25
			result, _ := readAll[scorecard.Summary](t, out, "eval.scores."+set, scorecard.File)[0].Result(set, scorecard.Group{})
			accuracy := result.Metrics["accuracy"].Mean
			t.Logf("%s, %s: %.3f", family, set, accuracy)
			if result.Rows != 48 || result.Unreadable > 0 || accuracy < bounds[0] || accuracy > bounds[1] {
				t.Errorf("%s scores %+v on %s, want %v", family, result, set, bounds)
			}
		}
	}
}

func TestVQARADRunsFromGraphsToScores(t *testing.T) {
	data, err := filepath.Abs("../../../shared/data/vqa_rad")
	modeltest.Must(t, err)
	if _, err := os.Stat(data); err != nil {
		t.Skipf("there is no copy of VQA-RAD: %v", err)
	}
	store := t.TempDir()
	type stages struct {
		Stages []struct {
			Address        string
			Rows, Rejected int
		}
	}
	report := output[stages](t, nil, "pf", "run", "testdata/vqa_rad.hcl", "--json", "--out", t.TempDir(), "--store", store,
		"--var", "data="+data, "--var", "model="+modeltest.Read(t, "qwen2_5_vl").Dir)[0]
	// Five of the 1,789 answers are sentences in which the rules find no short one.
	for _, want := range []string{"{source.all 1789 0}", "{prune.all 1784 0}", "{grpo.policy 1784 0}", "{predict.answers 360 0}", "{eval.final 360 0}"} {
		if got := fmt.Sprint(report.Stages); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s in it", got, want)
		}
	}
	if kept, _ := filepath.Glob(filepath.Join(store, features.Folder, "*", "*")); len(kept) != 249 {
		t.Errorf("the features of %d images were kept, want 249", len(kept))
	}
}
