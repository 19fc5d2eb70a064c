package main

import "testing"

func TestRowsAreDistinctAndOfARealSize(t *testing.T) {
	g, err := newGenerator("../../" + samplePath)
	if err != nil {
		t.Fatal(err)
	}
	const rows = 2000
	seen, size := map[string]bool{}, 0
	for number := range rows {
		row := g.clinicalCase(number)
		seen[row.Question], seen[row.Reasoning] = true, true
		size += len(row.Question) + len(row.Reasoning)
	}
	if mean, want := size/rows, questionBytes+explanationBytes; len(seen) != 2*rows || mean < want || mean > want*11/10 {
		t.Errorf("%d distinct texts in %d rows, of %d bytes each", len(seen), rows, mean)
	}
}
