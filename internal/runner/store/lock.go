package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

func (s *Store) acquire() error {
	locked, err := s.lock.TryLock()
	if err != nil {
		return fmt.Errorf("lock %s: %w", s.Dir, err)
	}
	if !locked {
		return fmt.Errorf("%s is in use by another run (%s): wait for it, or choose another folder with --store",
			s.Dir, cmp.Or(s.holder(), "one that has only just started"))
	}
	if !s.heldHere() { // a plan may have outlived the run that it joined
		if err := errors.Join(s.ExcludePlans(), s.guests.Unlock()); err != nil {
			return errors.Join(err, s.lock.Unlock())
		}
	}
	holder := fmt.Appendf(nil, "process %d%s since %s", os.Getpid(), onThisMachine(), time.Now().Format(time.DateTime))
	_ = os.WriteFile(s.lock.Path(), holder, 0o666) // without it, a plan only has to wait
	return nil
}

// acquireOrJoin lets a plan work beside a run, but only on the run's own machine,
// since those who open a SQLite file together must share memory.
func (s *Store) acquireOrJoin() error {
	refusal := s.acquire()
	if refusal == nil || !s.heldHere() {
		return refusal
	}
	if joined, err := s.guests.TryRLock(); !joined {
		return cmp.Or(err, refusal)
	}
	return nil
}

// ExcludePlans is for the holder of the lock, before it deletes what a plan may be
// reading. It fails if one has joined, and none can until Close.
func (s *Store) ExcludePlans() error {
	if alone, err := s.guests.TryLock(); !alone {
		return cmp.Or(err, fmt.Errorf("%s is in use by pf plan: wait for it to end", s.Dir))
	}
	return nil
}

func (s *Store) holder() string {
	text, _ := os.ReadFile(s.lock.Path())
	return string(text)
}

// heldHere reports whether the lock's present or last holder is of this machine.
func (s *Store) heldHere() bool { return strings.Contains(s.holder(), onThisMachine()) }

func onThisMachine() string {
	host, _ := os.Hostname()
	return " on " + host + ","
}
