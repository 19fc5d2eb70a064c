package store

import "path/filepath"

// Visit opens a store for a task, which runs beside the run that holds the lock, or
// after it. A task only adds objects and models, and writes them first in its own
// folder, since a run empties tmp/. The store needs no closing.
func Visit(dir, scratch string) *Store {
	return &Store{Dir: dir, ownTmp: scratch, Hashes: loadHashes(filepath.Join(dir, "hashes.json"))}
}

// ShareHashes saves tasks from reading again the files that this run has hashed.
func (s *Store) ShareHashes() { _ = s.saveHashes() } // or they are only read once more

// HostClaims is the folder in which a run and the tasks on its machine share out its memory.
func (s *Store) HostClaims() string { return filepath.Join(s.Dir, "tmp", "host") }
