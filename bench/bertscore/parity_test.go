//go:build slow

package main

import (
	"os"
	"path/filepath"
	"testing"

	"pathfinder/bench/internal/reports"
)

func TestScoresEqualBertScoresOnRealReports(t *testing.T) {
	python := os.Getenv("PF_PYTHON")
	t.Setenv("PYTHON", python)
	j := job{model: models["base"], root: "../..", precision: "auto", most: 1000}
	if _, err := os.Stat(filepath.Join(j.root, reports.Dir)); err != nil || python == "" {
		t.Skip("this needs ../shared/data beside the checkout, and PF_PYTHON set to a Python that has oracle/requirements.txt")
	}
	ours, theirs, err := j.run(t.Context())
	if err != nil || len(ours.Scores) < 300 {
		t.Fatalf("%d pairs: %v", len(ours.Scores), err)
	}
	gap := reports.LargestGap(ours, theirs)
	if t.Logf("the largest difference is %.2g", gap); !(gap <= tolerance) {
		t.Errorf("it may be at most %g", tolerance)
	}
}
