// Package store keeps results between runs, as Go's build cache does: outputs are
// named by their content, and an action's key points to them.
//
//	VERSION         the format of all that follows
//	lock            held during a run; says by whom
//	guests          shared by the plans that have joined a run
//	objects/ab/…    shards and other files, by SHA-256
//	images/…        the pixels that rows name, by SHA-256; see package picture
//	models/…/       model folders, by the hash of their files
//	actions/ab/…    what each key produced, as JSON with a checksum
//	current/…       the result that each folder shows, and a journal of its next
//	states/…        how the work on each folder stands, for readers without the lock
//	efforts/…       the time and money that each result took
//	training/…/     the checkpoints of unfinished trainings, by key
//	features/ab/…   a cache of what vision towers made of images; see package features
//	jobs/           the work of other processes; see package executor
//	hashes.json     file hashes, remembered by size, time and inode
//	plans/…/        what each plan under way has made
//	tmp/            work in progress; emptied at the next run
//
// Data is synced before the action that names it is written, and every file
// appears by a rename, so a crash at any point leaves only whole results.
package store

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"pathfinder/internal/dataset"
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	*Hashes
	Dir   string
	Trial string // a rehearsal's own folder; see [Rehearse]

	lock, guests *flock.Flock

	ownTmp     string       // a task's or a rehearsal's
	scratch    sync.Map     // the hashes of a rehearsal's objects
	wholeLists sync.Map     // the hashes of the lists whose images have been found
	openBulks  atomic.Int32 // those that have objects which are not synced yet
}

// Open locks the store in dir, and makes it if there is none.
func Open(dir string) (*Store, error) {
	s, err := at(dir)
	if err != nil {
		return nil, err
	}
	if err := s.acquire(); err != nil {
		return nil, err
	}
	// It is made again only for a write, so that a sweep works on a full disk.
	if err := os.RemoveAll(s.tmp()); err != nil {
		return nil, errors.Join(err, s.lock.Unlock())
	}
	return s, nil
}

// Rehearse is Open for a plan, and keeps nothing: new objects and images last until
// Close, and no action is recorded. So it may join a run.
func Rehearse(dir string) (*Store, error) {
	s, err := at(dir)
	if err != nil {
		return nil, err
	}
	if err := s.acquireOrJoin(); err != nil {
		return nil, err
	}
	s.Trial = filepath.Join(s.Dir, "plans", rand.Text())
	s.ownTmp = s.Trial
	return s, nil
}

func at(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{Dir: dir, lock: flock.New(filepath.Join(dir, "lock")), guests: flock.New(filepath.Join(dir, "guests"))}
	if err := claim(dir); err != nil {
		return nil, err
	}
	s.Hashes = loadHashes(filepath.Join(dir, "hashes.json"))
	return s, nil
}

// Close releases the store.
func (s *Store) Close() error {
	if s.lock.Locked() { // a guest would replace the run's, and vouch for what is not synced yet
		_ = s.saveHashes() // on a full disk, say; files are then only read once more
	}
	return errors.Join(os.RemoveAll(s.tmp()), s.guests.Unlock(), s.lock.Unlock())
}

func (s *Store) tmp() string { return cmp.Or(s.ownTmp, filepath.Join(s.Dir, "tmp")) }

// Path is where the object with a hash lies.
func (s *Store) Path(hash string) string {
	if _, ok := s.scratch.Load(hash); ok {
		return filepath.Join(s.tmp(), hash)
	}
	return s.fanOut("objects", hash)
}

func (s *Store) fanOut(folder, hash string) string {
	return filepath.Join(s.Dir, folder, hash[:min(2, len(hash))], hash)
}

// Put stores an object and returns its hash.
func (s *Store) Put(data []byte) (string, error) {
	hash := hashOf(data)
	if s.Has(hash) {
		if s.openBulks.Load() > 0 { // it may be one of theirs
			return hash, errors.Join(syncPath(s.Path(hash)), syncPath(filepath.Dir(s.Path(hash))))
		}
		return hash, nil
	}
	if s.Trial != "" {
		defer s.scratch.Store(hash, nil)
		return hash, s.write(filepath.Join(s.tmp(), hash), data)
	}
	if err := s.write(s.Path(hash), data); err != nil {
		return "", err
	}
	s.Note(s.Path(hash), hash)
	return hash, nil
}

// Has reports whether an object is there and undamaged.
func (s *Store) Has(hash string) bool {
	_, fresh := s.scratch.Load(hash)
	return fresh || s.Matches(s.Path(hash), hash)
}

func hashOf(data []byte) string { return dataset.Digest(sha256.Sum256(data)).String() }

func (s *Store) write(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := errors.Join(os.MkdirAll(dir, 0o777), os.MkdirAll(s.tmp(), 0o777)); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(s.tmp())); err != nil {
		return err
	}
	return syncPath(dir)
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
