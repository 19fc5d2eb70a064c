package source_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pathfinder/stages/source"
)

// questions returns those of rows from to up to, in that order, that a source keeps.
func questions(t *testing.T, s source.Stage, from, to int) (kept []string) {
	var text strings.Builder
	for i := from; i != to; i += max(-1, min(1, to-from)) {
		fmt.Fprintf(&text, "p%d q%d,x,%[1]d\n", i%100, i)
	}
	s.Path = save(t, t.TempDir(), "q.csv", "question,answer,patient\n"+text.String())
	rows, _, err := readAll(t, s)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		kept = append(kept, row.Question)
	}
	slices.Sort(kept)
	return kept
}

func TestASampleIsStable(t *testing.T) {
	s := source.Stage{Sample: 50}
	sample, grown := questions(t, s, 0, 1000), questions(t, s, 0, 1100)
	stayed := slices.DeleteFunc(slices.Clone(grown), func(q string) bool { return !slices.Contains(sample, q) })
	if len(sample) != 50 || len(grown) != 50 || len(stayed) < 40 || !slices.Equal(sample, questions(t, s, 999, -1)) {
		t.Errorf("%d rows, then %d, of which %d stayed", len(sample), len(grown), len(stayed))
	}
	if slices.Equal(sample, questions(t, source.Stage{Sample: 50, Seed: 1}, 0, 1000)) || len(questions(t, s, 0, 20)) != 20 {
		t.Error("the seed does not count, or a small file is not kept whole")
	}
	share, more := questions(t, source.Stage{Sample: 0.1}, 0, 1000), questions(t, source.Stage{Sample: 0.1}, 0, 2000)
	if len(share) < 70 || len(share) > 130 || slices.ContainsFunc(share, func(q string) bool { return !slices.Contains(more, q) }) {
		t.Errorf("a tenth is %d rows, or loses some as the file grows", len(share))
	}
}

func TestAHoldoutKeepsAPatientOnOneSide(t *testing.T) {
	side := func(keep string) (rows int, patients []string) {
		kept := questions(t, source.Stage{Holdout: &source.Holdout{By: "Patient", Fraction: 0.3, Keep: keep}}, 0, 500)
		for _, q := range kept {
			patients = append(patients, strings.Fields(q)[0])
		}
		return len(kept), slices.Compact(patients)
	}
	heldRows, held := side("held")
	restRows, rest := side("rest")
	if heldRows+restRows != 500 || len(held)+len(rest) != 100 || len(held) < 15 || len(held) > 45 {
		t.Errorf("%d rows of %d patients are held, and %d of %d are not", heldRows, len(held), restRows, len(rest))
	}
}
