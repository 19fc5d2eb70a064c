package runner_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pathfinder/internal/runner"
	"pathfinder/internal/runner/store"
	"pathfinder/internal/stage"
)

const (
	oneMark  = `mark "a" { input = words.in };`
	twoMarks = oneMark + `mark "b" {; input = mark.a; suffix = "!" ;};`
	aFit     = `fit "m" { input = mark.a };`
	aGuess   = `guess "g" {; input = words.in; model = fit.m ;};`
	manyRows = 3000 // several shards
)

func TestRowsKeepTheirOrderAndColumns(t *testing.T) {
	w := newWorld(t, manyLines()...)
	b := w.expect(twoMarks, "ran ran ran").Stages[2]
	if b.Rows != manyRows || b.Requests != manyRows || b.CostUSD != manyRows/2 || len(w.manifest("out/mark.b").Shards) < 3 {
		t.Errorf("got %+v", b)
	}
	for i, got := range w.output("out/mark.b") {
		if want := fmt.Sprintf(`{"id":"row%d","note":"","mark":"row%[1]d!"}`, i); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestANewRowDisturbsOneShard(t *testing.T) {
	lines := manyLines()
	w := newWorld(t, lines...)
	w.expect(oneMark, "ran ran")
	first := w.manifest("out/mark.a").Shards[0].Rows
	w.setLines(slices.Insert(lines, 0, "new")...)
	if got := w.expect(oneMark, "ran ran").Stages[1]; got.Requests != first+1 || got.Rows != manyRows+1 {
		t.Errorf("the first shard had %d rows; got %+v", first, got)
	}
}

func TestAPassingFaultCostsOneShard(t *testing.T) {
	whole := newWorld(t, manyLines()...)
	whole.expect(twoMarks, "ran ran ran")
	lost := whole.manifest("out/mark.a").Shards[0].Rows

	w := newWorld(t, manyLines()...)
	w.onRow = func(_ context.Context, id string) error {
		return map[string]error{"row0": stage.Passing(errors.New("timed out"))}[id]
	}
	report, err := w.run(twoMarks+aFit, "ran failed skipped skipped")
	if !strings.Contains(err.Error(), "timed out") || report.Stages[2].Rows != manyRows-lost || w.trained.Load() != 0 {
		t.Errorf("got %v and %+v", err, report.Stages)
	}
	if _, err := os.Stat(w.path("out/mark.b")); err == nil {
		t.Error("a partial result is shown")
	}

	w.onRow = nil
	w.expect(twoMarks+aFit, "cached ran ran ran")
	if w.rows.Load() != int64(2*lost) || w.read("out/mark.b/_manifest.json") != whole.read("out/mark.b/_manifest.json") {
		t.Errorf("the second run did %d rows, not %d, or ended in another result", w.rows.Load(), 2*lost)
	}
}

func TestConcurrencyIsReachedAndKept(t *testing.T) {
	w := newWorld(t, manyLines()...)
	var now atomic.Int64
	full := make(chan struct{})
	fill := sync.OnceFunc(func() { close(full) })
	w.onRow = func(context.Context, string) error {
		defer now.Add(-1)
		if n := now.Add(1); n == 4 {
			fill()
		} else if n > 4 {
			return errors.New("too many at once")
		}
		<-full
		return nil
	}
	w.expect(oneMark, "ran ran")
}

func TestAStageStartsBeforeItsInputEnds(t *testing.T) {
	w := newWorld(t, manyLines()...)
	var sightings atomic.Int64
	downstream := make(chan struct{})
	w.onRow = func(_ context.Context, id string) error {
		if id == "row0" && sightings.Add(1) == 2 {
			close(downstream)
		}
		if id == fmt.Sprint("row", manyRows-1) {
			<-downstream
		}
		return nil
	}
	w.expect(twoMarks, "ran ran ran")
}

func TestAnInterruptLeavesAStuckStageBehind(t *testing.T) {
	w := newWorld(t, "x")
	w.expect("", "ran")
	ctx, interrupt := context.WithCancel(t.Context())
	w.onRow = func(context.Context, string) error {
		interrupt()
		select {}
	}
	pipeline, options := w.load(oneMark)
	report, err := runner.Run(ctx, pipeline, options)
	if o := report.Stages[1]; err == nil || o.Status != runner.Failed || o.Error != "interrupted" || o.Requests != 1 {
		t.Errorf("got %v and %+v", err, report.Stages)
	}
	var table strings.Builder
	if err := report.Print(&table); err != nil || !strings.Contains(table.String(), " stopped ") {
		t.Errorf("people read %s (%v)", &table, err)
	}
}

func TestAnInterruptWaitsForATrainer(t *testing.T) {
	w := newWorld(t, "x")
	ctx, interrupt := context.WithCancel(t.Context())
	var saved atomic.Bool
	w.onTrain = func(ctx context.Context, _ string) error {
		interrupt()
		time.Sleep(2 * time.Second) // longer than any other stage is given
		saved.Store(true)
		return ctx.Err()
	}
	if _, err := w.try(ctx, `fit "m" { input = words.in }`, 0); err == nil || !saved.Load() {
		t.Errorf("the run ended with %v before its checkpoint", err)
	}
}

func TestASwapThatWasCutShortLosesNoFile(t *testing.T) {
	for _, swapped := range []bool{false, true} {
		w := newWorld(t, "x")
		w.expect(oneMark, "ran ran")
		w.check(os.CopyFS(w.path("out/.mark.a.old"), os.DirFS(w.path("out/mark.a"))))
		w.write("out/.mark.a.old/notes.txt", "mine")
		if !swapped {
			w.check(os.Rename(w.path("out/mark.a"), w.path("out/.mark.a.next")))
		}
		w.expect(oneMark, "cached cached")
		if left := w.glob("out/.*"); w.read("out/mark.a/notes.txt") != "mine" || len(w.output("out/mark.a")) != 1 || left != nil {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestTrainingDependsOnlyOnTheSetOfWhatItReads(t *testing.T) {
	w := newWorld(t, "x", "y", "long")
	if m := w.expect(oneMark+aFit, "ran ran ran").Stages[2]; m.Rows != 2 || m.Rejected != 1 {
		t.Errorf("got %+v", m)
	}
	if got := w.read("out/fit.m/_rejected.jsonl"); !strings.Contains(got, "too long") {
		t.Error(got)
	}
	weights := w.read("out/fit.m/weights")
	w.setLines("long", "y a note", "x")
	w.expect(oneMark+aFit, "ran ran cached")
	w.expect(oneMark+aFit, "cached cached ran", "fit.m")
	if got := w.read("out/fit.m/weights"); got != weights {
		t.Errorf("the order of rows reached the trainer: %s, then %s", weights, got)
	}
	w.setLines("x", "y")
	w.expect(oneMark+aFit, "ran ran ran")
}

func TestAModelIsKnownByItsWeights(t *testing.T) {
	w := newWorld(t, "x")
	w.expect(oneMark+aFit+aGuess, "ran ran ran ran")
	w.expect(oneMark+aFit+aGuess, "cached cached ran cached", "fit.m") // only its log differs
	w.expect(`guess "g" {; input = words.in; model = "./out/fit.m" ;}`, "cached cached")
	w.write("out/fit.m/weights", "edited")
	w.expect(`guess "g" {; input = words.in; model = "./out/fit.m" ;}`, "cached ran")
	w.expect(oneMark+aFit+aGuess, "cached cached cached cached")
	w.expect(oneMark+`fit "m" {; input = mark.a; seed = 1 ;};`+aGuess, "cached cached ran ran")
}

func TestFailedTrainingLeavesNoModel(t *testing.T) {
	w := newWorld(t, "x")
	for range 2 {
		w.expect(`fit "m" {; input = words.in; seed = -1 ;};`+aGuess, "* failed skipped")
	}
	if found := w.glob(".pf/*/*/weights"); found != nil {
		t.Errorf("found %v", found)
	}
}

func TestHeavyStagesTakeTurns(t *testing.T) {
	w := newWorld(t, manyLines()...)
	w.expect(`fit "m" {; for_each = range(3); input = words.in; seed = each.value ;}
		guess "g" {; for_each = fit.m; input = words.in; model = each.value ;}
		guess "h" {; input = guess.g["0"]; model = fit.m["1"] ;}`, strings.TrimSpace(strings.Repeat("ran ", 8)))
	if w.overlapped.Load() {
		t.Error("two were open at once")
	}
}

func TestAMissingFileStopsTheRunBeforeAnyWork(t *testing.T) {
	w := newWorld(t, "x")
	w.expect(oneMark+`words "late" { path = "absent.txt" }`, "skipped skipped failed")
}

func TestATrialLeavesTheFullRunAlone(t *testing.T) {
	w := newWorld(t, "x", "y", "z")
	w.expect(oneMark, "ran ran")
	_, err := w.try(t.Context(), oneMark, 2)
	w.check(err)
	if full, trial := w.output("out/mark.a"), w.output("out/trial/mark.a"); len(full) != 3 || len(trial) != 2 {
		t.Errorf("got %v and %v", full, trial)
	}
}

func TestAUsersFilesAreKept(t *testing.T) {
	w := newWorld(t, "x")
	w.expect(oneMark, "ran ran")
	w.write("out/mark.a/notes.txt", "mine")
	w.write("out/mark.b/thesis.txt", "mine")
	w.setLines("y")
	w.expect(oneMark, "ran ran")
	if _, err := w.run(twoMarks, "skipped skipped failed"); !strings.Contains(err.Error(), "in the way") {
		t.Error(err)
	}
	if w.read("out/mark.a/notes.txt")+w.read("out/mark.b/thesis.txt") != "minemine" {
		t.Error("a file was changed")
	}
}

func TestTheStoreIsGuarded(t *testing.T) {
	refused := func(w *world, want string) {
		t.Helper()
		if _, err := w.try(t.Context(), oneMark, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	w := newWorld(t, "x")
	held, err := store.Open(w.path(".pf"))
	w.check(err)
	refused(w, fmt.Sprint("process ", os.Getpid()))
	w.check(held.Close())

	w.write(".pf/VERSION", "pathfinder store 99\n")
	refused(w, "has format 99")

	w = newWorld(t, "x")
	w.write(".pf/tmp/precious", "mine")
	refused(w, "is not a store")
}
