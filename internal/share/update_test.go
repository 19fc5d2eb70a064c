package share

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pathfinder/internal/dataset"
)

// payload is what a plain reader takes: shards, or a model's files.
func payload(files map[string]string) map[string]string {
	files = maps.Clone(files)
	delete(files, dataset.ManifestFile)
	delete(files, cardFile)
	return files
}

func within(some, all map[string]string) bool {
	for name, content := range some {
		if all[name] != content {
			return false
		}
	}
	return true
}

func TestAPushCutOffAnywhereLeavesOneVersion(t *testing.T) {
	model := func(weights, extra string) string {
		return result(t, nil, map[string]string{"config.json": "{}", "model.safetensors": weights, "base/model.safetensors": "w1", extra: weights + extra})
	}
	for what, dirs := range map[string][3]string{
		"rows":  {rows(t, "abcd"), rows(t, "axybc"), rows(t, "zd")},
		"model": {model("w1", "adapter/a"), model("w2", "b"), model("w3", "adapter/a")},
	} {
		old, next := pushed(t, dirs[0]), pushed(t, dirs[1])
		for kind, fresh := range places(t) {
			t.Run(what+" in a "+kind, func(t *testing.T) {
				for cut, finished := int64(0), false; !finished; cut++ {
					open, left := fresh(), &atomic.Int64{}
					must(pushTo(t.Context(), dirs[0], open()))
					left.Store(cut)
					_, err := pushTo(t.Context(), dirs[1], failing{open(), left})
					if finished = err == nil; !finished && !errors.Is(err, errCut) {
						t.Fatal(err)
					}

					if got := pulled(t, open()); !maps.Equal(got, next) && (finished || !maps.Equal(got, old)) {
						t.Fatalf("cut at %d: a pull gets %v", cut, slices.Sorted(maps.Keys(got)))
					}
					seen := payload(contents(t, open(), ""))
					_, fails := seen[unfinished]
					delete(seen, unfinished)
					whole := maps.Equal(seen, payload(old)) || maps.Equal(seen, payload(next))
					if !within(seen, old) && !within(seen, next) || what == "rows" && !whole && !fails {
						t.Fatalf("cut at %d: a plain reader meets %v", cut, slices.Sorted(maps.Keys(seen)))
					}

					again := dirs[cut%3]
					must(pushTo(t.Context(), again, open()))
					if got := contents(t, open(), ""); !maps.Equal(got, pushed(t, again)) || len(contents(t, open(), staging)) > 0 {
						t.Fatalf("cut at %d: the next push leaves %v and %v", cut, slices.Sorted(maps.Keys(got)), contents(t, open(), staging))
					}
				}
			})
		}
	}
}

func TestOnlyMissingFilesAreSent(t *testing.T) {
	for kind, fresh := range places(t) {
		open := fresh()
		for _, c := range []struct {
			ids  string
			sent int // the card is one
		}{{"abc", 4}, {"abc", 0}, {"abd", 1}, {"xabd", 2}, {"dbax", 0}} {
			if done := must(pushTo(t.Context(), rows(t, c.ids), open())); done.Moved.Files != c.sent {
				t.Errorf("%s to a %s: sent %d files, want %d", c.ids, kind, done.Moved.Files, c.sent)
			}
		}
		left := &atomic.Int64{}
		left.Store(3)
		_, err := pushTo(t.Context(), rows(t, "mnopq"), failing{open(), left})
		wantError(t, err, "cut off")
		if done := must(pushTo(t.Context(), rows(t, "mnopq"), open())); done.Moved.Files != 3 {
			t.Errorf("after 3 of 6 files, a push sent %d", done.Moved.Files)
		}
	}
}

func TestPushesAtOnceLeaveOneVersion(t *testing.T) {
	dirs := []string{rows(t, "abcdef"), rows(t, "fedcba"), rows(t, "uvw"), rows(t, "abx")}
	synctest.Test(t, func(t *testing.T) { atOnce(t, dirs, places(t)["bucket"]()) })
	atOnce(t, dirs, places(t)["folder"]())
}

func atOnce(t *testing.T, dirs []string, open func() place) {
	var group sync.WaitGroup
	for _, dir := range dirs {
		group.Go(func() {
			if _, err := pushTo(t.Context(), dir, open()); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	got := contents(t, open(), "")
	if !slices.ContainsFunc(dirs, func(dir string) bool { return maps.Equal(got, pushed(t, dir)) }) || len(contents(t, open(), staging)) > 0 {
		t.Errorf("they leave %v", slices.Sorted(maps.Keys(got)))
	}
}

func TestALeaseLastsAsLongAsItsHolder(t *testing.T) {
	dir := rows(t, "a")
	synctest.Test(t, func(t *testing.T) {
		open := places(t)["bucket"]()
		first := open().(unclosed)
		check(t, take(t.Context(), first, quiet))
		first.lease.stop() // as if its laptop slept
		time.Sleep(10 * leaseTime)
		check(t, first.remove(t.Context(), "nothing")) // since nobody has come
		check(t, first.Close())

		first = open().(unclosed)
		check(t, take(t.Context(), first, quiet))
		var pushedAt atomic.Int64
		go func() {
			must(pushTo(t.Context(), dir, open()))
			pushedAt.Store(time.Now().Unix())
		}()
		time.Sleep(10 * leaseTime)
		if pushedAt.Load() != 0 {
			t.Fatal("a push went ahead of one that is alive")
		}
		first.lease.stop()
		time.Sleep(2 * leaseTime)
		if pushedAt.Load() == 0 {
			t.Fatal("a push still waits for one that is dead")
		}
		wantError(t, first.remove(t.Context(), dataset.ManifestFile), "another push may have begun")
	})
}

func TestNothingOfAnothersIsLost(t *testing.T) {
	push := func(dir, to string) error {
		_, err := Push(t.Context(), dir, to, Options{Logf: quiet})
		return err
	}
	write := func(dir, name string) {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o666))
	}
	first, second, to := rows(t, "ab"), rows(t, "c"), t.TempDir()
	write(to, "notes.txt")
	wantError(t, push(first, to), "holds other files, such as notes.txt")
	wantError(t, push(first, second), "a stage's own folder")
	wantError(t, push(first, first), "to itself")

	to = t.TempDir()
	write(to, ".git/config") // a clone of an empty repository on the Hub
	check(t, push(first, to))
	write(to, "data/notes.txt")
	write(to, cardFile)
	wantError(t, push(second, to), "README.md is not as pf left it")
	check(t, os.Rename(filepath.Join(to, cardFile), filepath.Join(to, "mine.md")))
	check(t, push(second, to))
	for _, name := range []string{".git/config", "data/notes.txt", "mine.md"} {
		if text, err := os.ReadFile(filepath.Join(to, name)); string(text) != "mine" {
			t.Errorf("%s: %q, %v", name, text, err)
		}
	}
}

func TestDamageIsRefusedAndThenMended(t *testing.T) {
	dir, shared, local := rows(t, "ab"), t.TempDir(), t.TempDir()
	must(Push(t.Context(), rows(t, "c"), shared, Options{Logf: quiet}))
	must(Pull(t.Context(), shared, local, quiet))
	shard := must(Push(t.Context(), dir, shared, Options{Logf: quiet})).Shards[1]
	check(t, os.WriteFile(filepath.Join(shared, shard.Name), []byte(strings.Repeat("x", int(shard.Size))), 0o666))

	_, err := Pull(t.Context(), shared, local, quiet)
	wantError(t, err, shard.Name+" is damaged")
	if !maps.Equal(contents(t, must(openFolder(local, false)), ""), pushed(t, rows(t, "c"))) {
		t.Error("the failed pull did not leave the earlier one")
	}

	if done := must(Push(t.Context(), dir, shared, Options{Logf: quiet})); done.Moved.Files != 1 {
		t.Errorf("mending sent %d files", done.Moved.Files)
	}
	must(Pull(t.Context(), "file://"+shared, local, quiet))
	if !maps.Equal(contents(t, must(openFolder(local, false)), ""), pushed(t, dir)) {
		t.Error("the mended version was not pulled")
	}
}
