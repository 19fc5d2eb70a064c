// Command bertscore times BERTScore beside the bert-score package, each with its
// model loaded and its default settings, and checks that their scores are the same.
//
//	make bench-bertscore ARGS='-model large -precision bf16'
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"log"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"pathfinder/bench/internal/process"
	"pathfinder/bench/internal/reports"
	"pathfinder/internal/bertscore"
	"pathfinder/internal/hub"
	"pathfinder/internal/stage"
)

const tolerance = 1e-4

// model has the layer that bert-score takes for it, which pf must find by itself.
type model struct {
	id    string
	layer int
}

var models = map[string]model{"base": {"FacebookAI/roberta-base", 10}, "large": {bertscore.DefaultModel, 17}}

type job struct {
	model
	root, precision string
	most            int
}

func main() {
	j := job{root: "."}
	size := flag.String("model", "base", "the size of RoBERTa: base or large")
	flag.StringVar(&j.precision, "precision", "auto", "pf's precision")
	flag.IntVar(&j.most, "pairs", math.MaxInt32, "the most pairs to score")
	flag.Parse()
	log.SetFlags(0)
	if j.model = models[*size]; j.id == "" {
		log.Fatalf("-model is %q, not base or large", *size)
	}
	ours, theirs, err := j.run(context.Background())
	if err == nil {
		err = reports.Compare("BERTScore, roberta-"+*size, "bert-score", ours, theirs, tolerance)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (j job) run(ctx context.Context) (ours, theirs reports.Result, err error) {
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

func (j job) ours(ctx context.Context, pairs []bertscore.Pair) (r reports.Result, err error) {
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

func (j job) theirs(ctx context.Context, pairs []bertscore.Pair) (r reports.Result, err error) {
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
	script, err := os.ReadFile(filepath.Join(j.root, "oracle/bertscore_says.py"))
	if err != nil {
		return r, err
	}
	peer := process.Python(ctx, string(script), snapshot.Dir, strconv.Itoa(j.layer))
	peer.Stdin = &input
	_, err = process.JSON(peer, nil, &r)
	return r, err
}
