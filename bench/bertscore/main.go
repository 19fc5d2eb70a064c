// Command bertscore times BERTScore beside the bert-score package, each with its
// model loaded and its default settings, and checks that their scores are the same.
// Run it from the repository's root.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"pathfinder/bench/internal/reports"
	"pathfinder/internal/bertscore"
	"pathfinder/internal/hub"
	"pathfinder/internal/stage"
)

const leastRatio, tolerance = 2, 1e-4

// model has the layer that bert-score takes for it, which pf must find by itself.
type model struct {
	id    string
	layer int
}

var models = map[string]model{"base": {"FacebookAI/roberta-base", 10}, "large": {bertscore.DefaultModel, 17}}

type job struct {
	model
	root, python, precision string
	most                    int
}

type result struct {
	Scores  []float64
	Seconds float64
}

func main() {
	j := job{root: "."}
	size := flag.String("model", "base", "the size of RoBERTa: base or large")
	flag.StringVar(&j.python, "python", "python3", "a Python with bert-score")
	flag.StringVar(&j.precision, "precision", "auto", "pf's precision")
	flag.IntVar(&j.most, "pairs", math.MaxInt32, "the most pairs to score")
	flag.Parse()
	log.SetFlags(0)
	if j.model = models[*size]; j.id == "" {
		log.Fatalf("-model is %q, not base or large", *size)
	}
	ours, theirs, err := j.run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	ratio, gap := theirs.Seconds/ours.Seconds, largestGap(ours, theirs)
	fmt.Printf("BERTScore  roberta-%s  %d pairs  pf %.2f s  bert-score %.2f s  %.1f×  largest difference %.1g\n",
		*size, len(ours.Scores), ours.Seconds, theirs.Seconds, ratio, gap)
	if ratio < leastRatio || !(gap <= tolerance) {
		log.Fatalf("it must be %d× as fast, and equal to %g", leastRatio, tolerance)
	}
}

func largestGap(a, b result) (gap float64) {
	for i, score := range a.Scores {
		gap = max(gap, math.Abs(score-b.Scores[i]))
	}
	return gap
}

func (j job) run(ctx context.Context) (ours, theirs result, err error) {
	read, err := reports.Read(filepath.Join(j.root, reports.Dir))
	if err != nil {
		return ours, theirs, err
	}
	pairs := make([]bertscore.Pair, min(j.most, len(read.References)))
	for i := range pairs {
		pairs[i] = bertscore.Pair{Candidate: read.Candidates[i], Reference: read.References[i]}
	}
	if ours, err = j.ours(ctx, pairs); err == nil {
		theirs, err = j.theirs(ctx, pairs)
	}
	return ours, theirs, err
}

func (j job) ours(ctx context.Context, pairs []bertscore.Pair) (r result, err error) {
	settings := bertscore.Defaults()
	settings.Model.Hub, settings.Precision = j.id, j.precision
	scorer, err := settings.Prepare(ctx, stage.Env{Logf: log.Printf}, stage.Facts{})
	if err != nil {
		return r, err
	}
	defer scorer.Close()
	if _, err := scorer.F1(ctx, bertscore.Pair{Candidate: "warm", Reference: "up"}); err != nil {
		return r, err
	}
	start := time.Now()
	r.Scores, err = scorer.F1(ctx, pairs...)
	r.Seconds = time.Since(start).Seconds()
	return r, err
}

func (j job) theirs(ctx context.Context, pairs []bertscore.Pair) (r result, err error) {
	snapshot, err := hub.Model(ctx, j.id, nil)
	if err != nil {
		return r, err
	}
	var input bytes.Buffer
	for _, p := range pairs {
		if err := json.NewEncoder(&input).Encode(map[string]string{"candidate": p.Candidate, "reference": p.Reference}); err != nil {
			return r, err
		}
	}
	peer := exec.CommandContext(ctx, j.python, filepath.Join(j.root, "oracle/bertscore_says.py"), snapshot.Dir, strconv.Itoa(j.layer))
	peer.Stdin, peer.Stderr = &input, os.Stderr
	output, err := peer.Output()
	if err != nil {
		return r, fmt.Errorf("the peer: %w", err)
	}
	err = json.Unmarshal(output, &r)
	return r, err
}
