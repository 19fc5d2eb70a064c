package report

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsimple"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"

	"pathfinder/internal/dataset"
	"pathfinder/internal/review"
	"pathfinder/internal/scorecard"
	"pathfinder/reasoning"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestPathsLoseTheirFolders(t *testing.T) {
	scrub := scrubber("/srv/ward files")
	for text, want := range map[string]string{
		"open /home/me/scans/1.png: no such file":  "open 1.png: no such file",
		`image "/mnt/the ward/a b.png" is missing`: `image "a b.png" is missing`,
		"/srv/ward files/in/q.csv:3: bad":          "q.csv:3: bad",
		"looked in /data/images and ../up/images":  "looked in images and images",
		"scans/smith/1.dcm is not there":           "1.dcm is not there",
		"q.csv:3: image Jane Doe/CT 1/IM0001: bad": "q.csv:3: image IM0001: bad",
		"image doe/1.2.840.7: it is and/or was":    "image 1.2.840.7: it is and/or was",
		`read C:\Users\me\q.csv`:                   "read q.csv",
		"file:///home/me/q.csv":                    "file://q.csv",
		"120/80 mmHg, yes/no, 3/4.5":               "120/80 mmHg, yes/no, 3/4.5",
		"HuggingFaceTB/SmolLM2-135M":               "HuggingFaceTB/SmolLM2-135M",
		"Qwen/Qwen2.5-VL-7B-Instruct":              "Qwen/Qwen2.5-VL-7B-Instruct",
	} {
		if got := scrub(text); got != want {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestScoresLoseTheirMetaAndFolders(t *testing.T) {
	s := &scorecard.Summary{
		Models:      []string{"/runs/a/model", "/runs/b/model"},
		Results:     []scorecard.Result{{Model: "/runs/b/model"}, {Group: scorecard.Group{By: "meta.ward", Value: "east"}}},
		Comparisons: []scorecard.Comparison{{Group: scorecard.Group{By: "meta.ward", Value: "east"}}},
	}
	(&Reader{scrub: scrubber()}).makePublic(s)
	if text := fmt.Sprint(s); strings.Contains(text, "east") || strings.Contains(text, "runs") || s.Results[0].Model != s.Models[1] || s.Models[0] == s.Models[1] {
		t.Errorf("got %s", text)
	}
}

func TestReasonsAreGroupedAndAddUp(t *testing.T) {
	g := grouping{scrub: scrubber(), byReason: map[reasonKey]*Reason{}}
	for i := range 40 {
		g.add(dataset.Drop{File: "/in/q.csv", Line: i, Reason: fmt.Sprintf("option %s has %d paths to %q", "B, C, D"[:1+3*(i%2*2)], i, strings.Repeat("x", i))})
		g.add(dataset.Drop{ID: "row", Filtered: true, Reason: strings.Repeat("y", i+1)})
	}
	reasons := g.commonest()
	if first, last := reasons[0], reasons[len(reasons)-1]; first.Reason != "option … has … paths to …" || first.Rows != 40 ||
		!strings.HasPrefix(first.Examples[1], "q.csv:1: option B, C, D") || last.Rows != 40-(shownReasons-1) || !last.Filtered {
		t.Errorf("got %+v", reasons)
	}
}

func TestCurvesAreSmoothedThenThinned(t *testing.T) {
	var log strings.Builder
	for step := 1; step <= 5000; step++ {
		fmt.Fprintf(&log, `{"step": %d, "loss": %d, "kl": null, "step_time": 1, "rewards/step/mean": 1}`+"\n", step, step%2)
	}
	curves := parseCurves([]byte(log.String() + `{"step": 5001, "loss": 9`))
	if len(curves) != 2 || curves[0].Name != "rewards/step/mean" || curves[0].Smooth[0] != 1 {
		t.Fatalf("got %d curves", len(curves))
	}
	if loss := curves[1]; len(loss.Raw) != maxPoints || loss.Steps[maxPoints-1] != 5000 || !(math.Abs(float64(loss.Smooth[200])-0.5) < 0.01) {
		t.Errorf("got %+v", loss)
	}
}

func TestThePapersFiguresStandOnlyBesideAWholeBenchmark(t *testing.T) {
	for _, c := range []struct {
		name string
		rows int
		want float64
	}{
		{"medmcqa", 4183, 56.8}, {"MedXpertQA", 2450, 16.8}, {"vqa_rad", 451, 79.3}, {"medmcqa", 500, 0}, {"mine", 500, 0}, {"", 500, 0},
		{"MMMU-Med", 149, 68.9}, {"MedXpertQA", 1998, 28.2}, {"Medbullets-op5", 298, 46.4}, {"SLAKE", 1061, 0}, {"MMLU-Med", 1089, 0},
	} {
		if got, _ := counterpart(c.name, c.rows); got.Same != (c.want > 0) || got.Same && got.GRPO != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestEachShippedBenchmarkHasItsPublishedFigures(t *testing.T) {
	var sets struct {
		Benchmarks cty.Value `hcl:"benchmarks"`
		Rest       hcl.Body  `hcl:",remain"`
	}
	if err := hclsimple.DecodeFile("../../pipelines/sets.hcl", nil, &sets); err != nil {
		t.Fatal(err)
	}
	reached := map[string]bool{}
	for name := range sets.Benchmarks.AsValueMap() {
		got, found := counterpart(name, 1)
		if reached[got.Benchmark] = true; !found {
			t.Errorf("%s has none", name)
		}
	}
	if len(reached) != len(published) {
		t.Errorf("they reach only %v", reached)
	}
}

func TestTheBlindSampleIsBalancedAndItsOrderSaysNothing(t *testing.T) {
	var c Census
	for i := range 3000 { // three models, right one time in twenty
		c.Entries = append(c.Entries, Entry{Subject: review.SubjectOf("", nil, nil, fmt.Sprint(i)), Question: uint64(i / 3), Graded: i%7 != 0, Right: i%20 == 1})
	}
	rightAt := make([]int, blindSize)
	for seed := range uint64(40) {
		sample, asked, right := c.Sample(review.Blind, seed, 0), map[uint64]bool{}, 0
		for i, e := range sample {
			if asked[e.Question] || !e.Graded {
				t.Fatalf("%+v is in the sample", e)
			}
			if asked[e.Question] = true; e.Right {
				right, rightAt[i] = right+1, rightAt[i]+1
			}
		}
		if len(sample) != blindSize || right != blindSize/2 || !slices.Equal(sample, c.Sample(review.Blind, seed, 0)) {
			t.Fatalf("%d of %d are right, or the draw is not repeatable", right, len(sample))
		}
	}
	if slices.Min(rightAt) < 8 || slices.Max(rightAt) > 32 {
		t.Errorf("in 40 draws, each place was right so often: %v", rightAt)
	}
}

func TestPassagesHoldAllOfATrace(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"<fact>", "</fact>", "<refute>", "</refute>", "<answer>", "</answer>", "x", "é", ". ", "\n"})
	letters := strings.NewReplacer("<fact>", "", "</fact>", "", "<refute>", "", "</refute>", "", "<answer>", "", "</answer>", "", " ", "", "\n", "")
	rapid.Check(t, func(t *rapid.T) {
		trace := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		scorer := reasoning.NewScorer(reasoning.Item{}, nil)
		_, why := scorer.Explain(trace, reasoning.DefaultWeights)
		for _, steps := range [][]reasoning.Step{nil, why.Steps} {
			var shown strings.Builder
			for _, p := range passages(trace, steps, scorer) {
				for _, part := range p.Parts {
					shown.WriteString(part.Text)
				}
			}
			if letters.Replace(shown.String()) != letters.Replace(trace) {
				t.Fatalf("%q is shown as %q", trace, shown.String())
			}
		}
	})
}

func TestATraceNeverStandsInForAnEmptyResponse(t *testing.T) {
	for _, row := range []Shown{{Model: new("m")}, {Accuracy: new(0.0)}} {
		if row.Trace, row.Response = new("<answer>B</answer>"), new(""); row.Text() != "" {
			t.Errorf("%+v shows its trace", row)
		}
	}
}
