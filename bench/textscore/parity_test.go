//go:build slow

package main

import (
	"os"
	"testing"

	"pathfinder/bench/internal/reports"
)

func TestScoresEqualPycocoevalcapsOnRealReports(t *testing.T) {
	const dir = "../../" + reports.Dir
	python := os.Getenv("PF_PYTHON")
	if _, err := os.Stat(dir); err != nil || python == "" {
		t.Skip("this needs ../shared/data beside the checkout, and PF_PYTHON set to a Python that has oracle/requirements.txt")
	}
	t.Setenv("PYTHON", python)
	p, peer, err := runPeer(dir)
	if err != nil || len(p.References) < 300 {
		t.Fatalf("%d pairs: %v", len(p.References), err)
	}
	for name, score := range metrics {
		if gap := reports.LargestGap(reports.Result{Scores: score(p)}, peer[name]); !(gap <= tolerance) {
			t.Errorf("%s differs by up to %g", name, gap)
		}
	}
}
