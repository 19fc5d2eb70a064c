package features

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

func entry(n int) (string, []byte) { return hash(strconv.Itoa(n)), bytes.Repeat([]byte{byte(n)}, 96) }

func TestTheCacheKeepsWhatWasUsedLastWithinItsLimit(t *testing.T) {
	c := cache{dir: t.TempDir(), limit: 1000}
	favourite, _ := entry(0)
	for n := range 40 {
		key, rows := entry(n)
		if err := c.put(key, rows); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(c.path(key), time.Time{}, time.Unix(int64(n), 0)); err != nil {
			t.Fatal(err)
		}
		files, _ := filepath.Glob(filepath.Join(c.dir, "*", "*"))
		if kept := c.get(favourite, len(rows)) != nil; !kept || len(files) != min(n+1, 10) {
			t.Fatalf("after %d entries of 100 bytes there are %d, the one in use among them: %t", n+1, len(files), kept)
		}
	}
	if key, rows := entry(39); !bytes.Equal(c.get(key, len(rows)), rows) {
		t.Error("the newest entry is gone")
	}
}

func TestADamagedEntryIsAMiss(t *testing.T) {
	c := cache{dir: t.TempDir(), limit: 1000}
	key, rows := entry(1)
	if err := c.put(key, rows); err != nil {
		t.Fatal(err)
	}
	sound, _ := os.ReadFile(c.path(key))
	for _, damaged := range [][]byte{nil, sound[:50], append([]byte{9}, sound[1:]...)} {
		if err := os.WriteFile(c.path(key), damaged, 0o666); err != nil || c.get(key, len(rows)) != nil {
			t.Errorf("%v was read: %v", damaged, err)
		}
	}
}

func TestCachesCanShareAFolder(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			c := cache{dir: dir, limit: 2000}
			for n := range 60 {
				key, rows := entry(n % 30)
				if got := c.get(key, len(rows)); got != nil && !bytes.Equal(got, rows) {
					t.Errorf("entry %d holds %v", n, got)
				}
				if err := c.put(key, rows); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}

func TestTheLimitHoldsHoweverManyWrite(t *testing.T) {
	dir := t.TempDir()
	writers := slices.Repeat([]cache{{dir: dir, limit: 6400}}, 8)
	for n := range 120 {
		if err := writers[n%len(writers)].put(entry(n)); err != nil {
			t.Fatal(err)
		}
		if files, _ := filepath.Glob(filepath.Join(dir, "*", "*")); len(files) > 64 || len(files) < min(n+1, 60) {
			t.Fatalf("after %d entries of 100 bytes there are %d", n+1, len(files))
		}
	}
}
