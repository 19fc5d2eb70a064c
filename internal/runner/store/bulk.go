package store

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

const (
	// Up to this much is synced file by file, so that a small action does not wait
	// for what other programs have written.
	minBulkBytes = 2 << 20
	// The disk is set to work after each such amount, so that little is left for the end.
	flushBytes = 32 << 20
)

// Bulk stores the many objects of one action, and syncs them together. It is safe
// for concurrent use.
type Bulk struct {
	store *Store
	bytes atomic.Int64

	opening  sync.Once
	folder   *os.File // open from before the first write, or a sync would not tell of its failure
	openErr  error
	flushing errgroup.Group
}

// Bulk begins an action's objects. They must not be recorded before its Close.
func (s *Store) Bulk() *Bulk {
	b := &Bulk{store: s}
	b.flushing.SetLimit(1)
	return b
}

// Put stores an object, which can be read at once, and returns its hash.
func (b *Bulk) Put(data []byte) (string, error) {
	s, size := b.store, int64(len(data))
	total := b.bytes.Add(size)
	if !syncsTogether || s.Trial != "" || total < minBulkBytes {
		return s.Put(data)
	}
	if b.opening.Do(b.open); b.openErr != nil {
		return "", b.openErr
	}
	if total%flushBytes < size {
		b.flushing.TryGo(func() error { return syncFileSystem(b.folder) })
	}
	hash := hashOf(data)
	if s.Has(hash) {
		return hash, nil
	}
	draft, path := filepath.Join(s.tmp(), rand.Text()), s.Path(hash)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(draft, data, 0o666)); err != nil {
		return "", err
	}
	if err := os.Rename(draft, path); err != nil {
		return "", err
	}
	s.Note(path, hash)
	return hash, nil
}

func (b *Bulk) open() {
	if b.openErr = os.MkdirAll(b.store.tmp(), 0o777); b.openErr != nil {
		return
	}
	if b.folder, b.openErr = os.Open(b.store.Dir); b.openErr == nil {
		b.store.openBulks.Add(1)
	}
}

// Close makes the objects durable. It comes after the last Put, also one that failed.
func (b *Bulk) Close() error {
	if b.folder == nil {
		return nil
	}
	defer b.store.openBulks.Add(-1)
	err := errors.Join(syncFileSystem(b.folder), b.flushing.Wait(), b.folder.Close())
	if err != nil {
		b.store.Distrust()
	}
	return err
}

// saveHashes vouches only for what is on the disk: a crash can leave a file that
// was never synced with its size and time, and without its content.
func (s *Store) saveHashes() error {
	return s.save(func(path string, data []byte) error {
		if s.openBulks.Load() > 0 {
			folder, err := os.Open(s.Dir)
			if err != nil {
				return err
			}
			if err := errors.Join(syncFileSystem(folder), folder.Close()); err != nil {
				return err
			}
		}
		return s.write(path, data)
	})
}
