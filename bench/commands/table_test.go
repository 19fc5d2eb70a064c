package main

import (
	"strings"
	"testing"
	"time"

	"pathfinder/bench/internal/process"
)

func TestEachKindOfTargetIsHeld(t *testing.T) {
	var printed strings.Builder
	results := &table{out: &printed}
	l := line{what: "score", rows: 1000, Usage: process.Usage{Wall: 2 * time.Second, PeakBytes: 9e6}, peer: "SciPy", peerSeconds: 6}
	l.target = target{2 * time.Second, 9e6, 500, 3}
	results.add(l)
	const want = "| score | 1,000 | 2.0 s | 500 | 9 MB | SciPy: 6.0 s | 3.0× | 2.0 s, 9 MB, 500 rows/s, 3× | yes |\n"
	if printed.String() != want || results.misses != nil {
		t.Errorf("got %s with %v", &printed, results.misses)
	}
	for _, l.target = range []target{{time: time.Second}, {bytes: 8e6}, {rate: 501}, {speedUp: 3.1}} {
		results.add(l)
	}
	if len(results.misses) != 4 {
		t.Errorf("got %v", results.misses)
	}
}
