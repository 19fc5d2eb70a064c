package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestABulkLeavesWholeObjects(t *testing.T) {
	s, err := Open(t.TempDir())
	must(t, err)
	defer s.Close()
	object := func(i int) []byte { return bytes.Repeat([]byte{byte(i % 8)}, minBulkBytes/3) } // each comes twice
	must(t, os.MkdirAll(filepath.Dir(s.Path(hashOf(object(7)))), 0o777))
	must(t, os.WriteFile(s.Path(hashOf(object(7))), make([]byte, len(object(7))), 0o666)) // as a crash can leave it

	bulk := s.Bulk()
	var puts errgroup.Group
	for i := range 16 {
		puts.Go(func() error {
			hash, err := bulk.Put(object(i))
			if stored, _ := os.ReadFile(s.Path(hash)); !bytes.Equal(stored, object(i)) {
				t.Errorf("object %d cannot be read back", i)
			}
			return err
		})
	}
	must(t, puts.Wait())
	must(t, bulk.Close())
	if left, _ := os.ReadDir(s.tmp()); len(left) > 0 || s.openBulks.Load() != 0 {
		t.Errorf("%d drafts and %d bulks are left", len(left), s.openBulks.Load())
	}
}

func TestAFingerprintFollowsContentAndIsNeverTakenForAHash(t *testing.T) {
	path, h := filepath.Join(t.TempDir(), "rows"), loadHashes("")
	data, seen := make([]byte, minQuickBytes), map[string]bool{}
	for i := range 2 {
		data[len(data)-1] = byte(i)
		must(t, os.WriteFile(path, data, 0o666))
		must(t, os.Chtimes(path, time.Time{}, time.Unix(int64(i), 0)))
		before, err := h.Fingerprint(path)
		must(t, err)
		if !h.Matches(path, hashOf(data)) {
			t.Error("after a fingerprint, the file does not match its SHA-256")
		}
		if after, _ := h.Fingerprint(path); after != before || seen[after] {
			t.Errorf("version %d has the fingerprints %s and %s, after %v", i, before, after, seen)
		}
		seen[before] = true
	}
}
