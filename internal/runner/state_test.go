package runner_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"pathfinder/internal/runner/store"
	"pathfinder/internal/stage"
)

func TestAResultKeepsTheCostOfAllItsRuns(t *testing.T) {
	lines := manyLines()
	w := newWorld(t, lines...)
	_, options := w.load(oneMark)
	want := 0
	expect := func(when string, unfinished bool) {
		t.Helper()
		if got := store.ReadState(options.Store, w.path("out/mark.a")); got.Requests != want || got.CostUSD != float64(want)/2 || got.Unfinished != unfinished {
			t.Errorf("%s: got %+v, want %d requests", when, got, want)
		}
	}

	w.onRow = func(_ context.Context, id string) error {
		return map[string]error{"row0": stage.Passing(errors.New("timed out"))}[id]
	}
	failed, _ := w.run(oneMark, "ran failed")
	want += failed.Stages[1].Requests
	expect("after a failure", true)

	w.onRow = func(context.Context, string) error { return nil }
	want += w.expect(oneMark, "cached ran").Stages[1].Requests
	expect("after the rest", false)
	w.expect(oneMark, "cached cached")
	expect("after a rerun", false)

	w.setLines(slices.Insert(lines, 0, "new")...)
	want += w.expect(oneMark, "ran ran").Stages[1].Requests
	expect("after a new row", false)

	first := want
	want = w.expect(`mark "a" {; input = words.in; suffix = "?" ;};`, "cached ran").Stages[1].Requests
	expect("with other settings", false)
	want = first
	w.expect(oneMark, "cached cached")
	expect("with the first again", false)
}
