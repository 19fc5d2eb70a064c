package runner_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// These are the faults that similar tools have had.

func TestFault02And03OnlyMeaningfulEditsCost(t *testing.T) {
	pipeline := func(name, model, settings string) string {
		return fmt.Sprintf(`teacher "t" { model = %q }; mark %q {; input = words.in; teacher = teacher.t; %s ;}`, model, name, settings)
	}
	w := newWorld(t, "x", "y")
	w.expect(pipeline("a", "small", ""), "ran ran")
	if a := w.expect(pipeline("renamed", "small", "workers = 9 # a comment"), "cached cached").Stages[1]; a.Requests != 0 || a.Rows != 2 || w.opens.Load() != 0 {
		t.Errorf("a cached run opened %d blocks, and gave %+v", w.opens.Load(), a)
	}
	w.expect(pipeline("a", "small", `suffix = "!"`), "cached ran")
	w.expect(pipeline("a", "large", ""), "cached ran")
	w.expect(pipeline("a", "small", ""), "cached cached")
	w.expect(pipeline("a", "small", ""), "cached ran", "mark.a")

	moved := filepath.Join(t.TempDir(), "moved")
	w.check(os.Rename(w.dir, moved))
	w.dir = moved
	w.expect(pipeline("a", "small", ""), "cached cached")
}

func TestFault02UnlikeSettingsNeverShareAKey(t *testing.T) {
	w := newWorld(t, "x")
	for _, pair := range [][2]string{{"ab", "c"}, {"a", "bc"}, {"c", "ab"}, {"", "abc"}, {"abc", ""}} {
		w.expect(fmt.Sprintf(`teacher "t" { model = %q }; mark "a" {; input = words.in; teacher = teacher.t; suffix = %q ;}`, pair[0], pair[1]), "* ran")
	}
}

func TestFault03NeitherTimesNorTheOrderOfBlocksCost(t *testing.T) {
	w := newWorld(t, "x")
	w.expect(oneMark+aFit, "ran ran ran")
	w.check(os.Chtimes(w.path("in.txt"), time.Time{}, time.Unix(1e9, 0)))
	w.expect(aFit+oneMark, "cached cached cached")
}

func TestFault06EveryRowIsAccountedFor(t *testing.T) {
	w := newWorld(t, "dull", "good", "bad")
	w.onRow = func(_ context.Context, id string) error {
		return map[string]error{"dull": stage.Filter("no use"), "bad": stage.Reject("no sense")}[id]
	}
	for _, statuses := range []string{"ran ran", "cached cached"} {
		if a := w.expect(oneMark, statuses).Stages[1]; a.Rows != 1 || a.Filtered != 1 || a.Rejected != 1 {
			t.Errorf("got %+v", a)
		}
		want := `{"id":"dull","filtered":true,"reason":"no use"}` + "\n" + `{"id":"bad","filtered":false,"reason":"no sense"}` + "\n"
		if got := w.read("out/mark.a/_rejected.jsonl"); got != want || !strings.Contains(w.output("out/mark.a")[0], `"mark":"good"`) {
			t.Errorf("got %s and %s", got, w.output("out/mark.a"))
		}
		w.check(os.RemoveAll(w.path("out")))
	}
}

func TestFault09EveryShardHasTheDeclaredSchema(t *testing.T) {
	w := newWorld(t, "x")
	w.expect(oneMark+`guess "g" {; input = [words.in, mark.a]; model = fit.m ;};`+aFit, "ran ran ran ran")
	m := w.manifest("out/guess.g")
	for _, shard := range m.Shards { // the first has no mark of its own, and no note
		b, err := dataset.ReadShard(t.Context(), w.path("out/guess.g/"+shard.Name), shard.Hash)
		w.check(err)
		if got := dataset.Schema(b.Schema().Fields()).Columns(); !slices.Equal(got, m.Schema) || len(got) != 3 {
			t.Errorf("%s has %v, and the manifest %v", shard.Name, got, m.Schema)
		}
	}
	if got := w.output("out/guess.g"); len(m.Shards) != 2 || got[0] != got[1] {
		t.Errorf("got %v", got)
	}
}

func TestFault11AFatalFaultEndsARun(t *testing.T) {
	for want, fault := range map[string]func() error{
		"no credit": func() error { return errors.New("no credit") },
		"a bug":     func() error { panic("a bug") },
	} {
		w := newWorld(t, manyLines()...)
		w.onRow = func(context.Context, string) error { return fault() }
		if _, err := w.run(twoMarks+aFit, "* failed skipped skipped"); !strings.Contains(err.Error(), want) || w.rows.Load() > 4 {
			t.Errorf("%d rows were tried; error: %v", w.rows.Load(), err)
		}
		w.onRow = nil
		w.expect(oneMark, "* ran")
		if w.rows.Load() != manyRows {
			t.Errorf("only %d rows were left to do", w.rows.Load())
		}
	}
}

func TestFault11AnInterruptEndsARunThatCanResume(t *testing.T) {
	w := newWorld(t, manyLines()...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	w.onRow = func(ctx context.Context, id string) error {
		if id == "row2500" {
			cancel()
		}
		return ctx.Err()
	}
	if _, err := w.try(ctx, oneMark, 0); err == nil || !strings.Contains(err.Error(), "interrupted") {
		t.Errorf("got %v", err)
	}
	w.onRow = nil
	if a := w.expect(oneMark, "* ran").Stages[1]; a.Rows != manyRows || a.Requests >= manyRows {
		t.Errorf("got %+v", a)
	}
}

func TestFault11NoRowsEndARun(t *testing.T) {
	w := newWorld(t)
	w.expect(oneMark, "ran ran")
	w.expect(oneMark, "cached cached")
	if m := w.manifest("out/mark.a"); len(m.Shards) != 1 || len(m.Schema) != 3 || w.output("out/mark.a") != nil {
		t.Errorf("got %+v", m)
	}
	if _, err := w.run(oneMark+aFit, "cached cached failed"); !strings.Contains(err.Error(), "no rows") {
		t.Error(err)
	}
}

func TestFault12ASlowRowHoldsOnlyAFewShards(t *testing.T) {
	lines := make([]string, 5*manyRows)
	for i := range lines {
		lines[i] = fmt.Sprint("row", i)
	}
	w := newWorld(t, lines...)
	w.expect("", "ran")
	rowsOf := func(shards int) (rows int64) {
		for _, shard := range w.manifest("out/words.in").Shards[:shards] {
			rows += int64(shard.Rows)
		}
		return rows
	}
	overlap, bound, started := rowsOf(8), rowsOf(12), int64(0)
	w.onRow = func(_ context.Context, id string) error {
		if id == "row0" {
			for started < overlap || started < w.rows.Load() { // until no more rows start
				started = w.rows.Load()
				time.Sleep(100 * time.Millisecond)
			}
		}
		return nil
	}
	if w.expect(oneMark, "cached ran"); started > bound {
		t.Errorf("%d rows were started behind a slow one, and 12 shards have %d", started, bound)
	}
}

func TestFault18ADamagedRecordIsAMiss(t *testing.T) {
	w := newWorld(t, "x")
	w.expect(oneMark, "ran ran")
	for _, name := range w.glob(".pf/actions/*/*") {
		w.write(name, strings.Replace(w.read(name), `"rows":1`, `"rows":7`, 1))
	}
	if a := w.expect(oneMark, "ran ran").Stages[1]; a.Rows != 1 {
		t.Errorf("got %+v", a)
	}
}

func TestFault18DamageIsRebuilt(t *testing.T) {
	w := newWorld(t, "x")
	w.expect(oneMark, "ran ran")
	hash := w.manifest("out/mark.a").Shards[0].Hash
	object := filepath.Join(".pf/objects", hash[:2], hash)
	w.write(object, "junk")
	w.write("out/mark.a/part-000000-train.parquet", "junk")
	w.expect(oneMark, "cached ran")
	if len(w.output("out/mark.a")) != 1 {
		t.Error("the shard was not rebuilt")
	}

	// Rot keeps the size and the time, so only reading can find it.
	before, err := os.Stat(w.path(object))
	w.check(err)
	w.write(object, strings.Repeat("x", int(before.Size())))
	w.check(os.Chtimes(w.path(object), before.ModTime(), before.ModTime()))
	if _, err := w.run(twoMarks, "* * failed"); !strings.Contains(err.Error(), "damaged") {
		t.Error(err)
	}
	w.expect(twoMarks, "cached ran ran")
}
