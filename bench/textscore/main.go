// Command textscore times ROUGE-L and CIDEr-D beside pycocoevalcap, each on one
// core, and checks that their scores are the same.
package main

import (
	"bytes"
	_ "embed" // the peer
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"os/exec"
	"slices"
	"time"

	"pathfinder/bench/internal/reports"
	"pathfinder/internal/textscore"
)

const leastRatio, tolerance = 2, 1e-6

type result struct {
	Scores  []float64
	Seconds float64
}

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
	python := flag.String("python", "python3", "a Python with pycocoevalcap")
	dir := flag.String("reports", reports.Dir, "a folder with test_result.json and test_refs.json")
	flag.Parse()
	log.SetFlags(0)
	p, peer, err := runPeer(*python, *dir)
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		ours := result{Seconds: math.Inf(1)}
		for range 3 {
			start := time.Now()
			ours.Scores = metrics[name](p)
			ours.Seconds = min(ours.Seconds, time.Since(start).Seconds())
		}
		ratio, gap := peer[name].Seconds/ours.Seconds, largestGap(ours.Scores, peer[name].Scores)
		fmt.Printf("%s  %d pairs  pf %.1f ms  pycocoevalcap %.1f ms  %.1f×  largest difference %.1g\n",
			name, len(ours.Scores), 1e3*ours.Seconds, 1e3*peer[name].Seconds, ratio, gap)
		if ratio < leastRatio || !(gap <= tolerance) {
			err = fmt.Errorf("%s must be %d× as fast, and equal to %g", name, leastRatio, tolerance)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

func largestGap(a, b []float64) (gap float64) {
	for i := range a {
		gap = max(gap, math.Abs(a[i]-b[i]))
	}
	return gap
}

//go:embed coco_peer.py
var peerScript string

func runPeer(python, dir string) (p reports.Pairs, results map[string]result, err error) {
	if p, err = reports.Read(dir); err != nil {
		return p, nil, err
	}
	input, err := json.Marshal(p)
	if err != nil {
		return p, nil, err
	}
	peer := exec.Command(python, "-c", peerScript)
	peer.Stdin, peer.Stderr = bytes.NewReader(input), os.Stderr
	output, err := peer.Output()
	if err != nil {
		return p, nil, fmt.Errorf("the peer: %w", err)
	}
	err = json.Unmarshal(output, &results)
	return p, results, err
}
