// Command textscore times ROUGE-L and CIDEr-D beside pycocoevalcap, each on one
// core, and checks that their scores are the same.
//
//	make bench-textscore
package main

import (
	"context"
	_ "embed" // the peer
	"errors"
	"flag"
	"log"
	"maps"
	"math"
	"slices"
	"time"

	"pathfinder/bench/internal/process"
	"pathfinder/bench/internal/reports"
	"pathfinder/internal/textscore"
)

const tolerance = 1e-6

// metrics include Tokenize, as eval does, though the peer is spared it.
var metrics = map[string]func(reports.Pairs) []float64{
	"ROUGE-L": func(p reports.Pairs) (scores []float64) {
		for i, candidate := range p.Candidates {
			scores = append(scores, textscore.RougeL(textscore.Tokenize(candidate), textscore.Tokenize(p.References[i])))
		}
		return scores
	},
	"CIDEr-D": func(p reports.Pairs) []float64 {
		return textscore.CiderD(tokenized(p.Candidates), tokenized(p.References))
	},
}

func tokenized(texts []string) (all []string) {
	for _, text := range texts {
		all = append(all, textscore.Tokenize(text))
	}
	return all
}

func main() {
	dir := flag.String("reports", reports.Dir, "a folder with test_result.json and test_refs.json")
	flag.Parse()
	log.SetFlags(0)
	p, peer, err := runPeer(*dir)
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		ours := reports.Result{Seconds: math.Inf(1)}
		for range 3 {
			start := time.Now()
			ours.Scores = metrics[name](p)
			ours.Seconds = min(ours.Seconds, time.Since(start).Seconds())
		}
		err = errors.Join(err, reports.Compare(name, "pycocoevalcap", ours, peer[name], tolerance))
	}
	if err != nil {
		log.Fatal(err)
	}
}

//go:embed coco_peer.py
var peerScript string

func runPeer(dir string) (p reports.Pairs, results map[string]reports.Result, err error) {
	if p, err = reports.Read(dir); err != nil {
		return p, nil, err
	}
	_, err = process.JSON(process.Python(context.Background(), peerScript), p, &results)
	return p, results, err
}
