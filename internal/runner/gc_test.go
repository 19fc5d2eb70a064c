package runner_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pathfinder/internal/runner"
	"pathfinder/internal/runner/store"
	"pathfinder/internal/stage"
)

func (w *world) collect(options store.Sweep) store.Swept {
	w.Helper()
	swept, err := runner.Collect(w.Context(), w.path(".pf"), nil, options)
	w.check(err)
	return swept
}

func TestCollectingKeepsWhatIsCurrent(t *testing.T) {
	const all = oneMark + aFit + aGuess
	w := newWorld(t, "old", "long")
	w.expect(all, "ran ran ran ran")
	w.setLines("new", "newer", "long")
	w.expect(all, "ran ran ran ran")
	w.check(os.RemoveAll(w.path("out")))
	w.write(".pf/replies.db", "paid for")

	before := w.glob(".pf/*/*/*")
	foreseen := w.collect(store.Sweep{DryRun: true})
	if !slices.Equal(w.glob(".pf/*/*/*"), before) {
		t.Error("a dry run deleted something")
	}
	if swept := w.collect(store.Sweep{}); swept != foreseen || swept.Shards.Count != 3 || swept.SparedModels.Count != 1 || w.read(".pf/replies.db") == "" {
		t.Errorf("got %+v after %+v", swept, foreseen)
	}
	w.expect(all, "cached cached cached cached")

	w.setLines("old", "long")
	w.expect(all, "ran ran cached ran")
	if swept := w.collect(store.Sweep{Models: true}); swept.Models.Count != 1 || len(w.glob(".pf/models/*")) != 1 {
		t.Errorf("got %+v", swept)
	}
	w.expect(all, "cached cached cached cached")

	w.check(os.RemoveAll(w.path("out/guess.g")))
	w.collect(store.Sweep{Unshown: true})
	w.expect(all, "cached cached cached ran")
}

func TestCollectingSparesAnUnfinishedRun(t *testing.T) {
	w := newWorld(t, manyLines()...)
	w.onRow = func(_ context.Context, id string) error {
		return map[string]error{"row0": stage.Passing(errors.New("timed out"))}[id]
	}
	w.expect(oneMark, "ran failed")
	if swept := w.collect(store.Sweep{}); swept.Shards.Count != 0 {
		t.Errorf("got %+v", swept)
	}

	w.onRow = nil
	w.onTrain = func(_ context.Context, keep string) error {
		return errors.Join(os.WriteFile(filepath.Join(keep, "checkpoint"), nil, 0o666), errors.New("stopped"))
	}
	w.expect(oneMark+aFit, "cached * failed")
	for _, c := range []struct {
		options store.Sweep
		left    int
	}{{store.Sweep{Models: true}, 1}, {store.Sweep{Checkpoints: true}, 0}} {
		if w.collect(c.options); len(w.glob(".pf/training/*/checkpoint")) != c.left {
			t.Errorf("%+v did not leave %d checkpoints", c.options, c.left)
		}
	}
}
