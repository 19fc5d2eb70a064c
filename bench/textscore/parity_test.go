//go:build slow

package main

import (
	"os"
	"testing"
)

func TestScoresEqualPycocoevalcapsOnRealReports(t *testing.T) {
	const reports = "../../../shared/data/model_outputs/iu_xray_reports"
	python := os.Getenv("PF_PYTHON")
	if _, err := os.Stat(reports); err != nil || python == "" {
		t.Skip("this needs ../shared/data beside the checkout, and PF_PYTHON set to a Python that has oracle/requirements.txt")
	}
	p, peer, err := runPeer(python, reports)
	if err != nil || len(p.References) < 300 {
		t.Fatalf("%d pairs: %v", len(p.References), err)
	}
	for name, score := range metrics {
		if gap := largestGap(score(p), peer[name].Scores); !(gap <= tolerance) {
			t.Errorf("%s differs by up to %g", name, gap)
		}
	}
}
