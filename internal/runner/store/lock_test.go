package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// outliving returns a store, and a plan that has joined a run there which has since ended.
func outliving(t *testing.T) (dir string, plan *Store) {
	dir = t.TempDir()
	run, err := Open(dir)
	must(t, err)
	plan, err = Rehearse(dir)
	must(t, err)
	must(t, run.Close())
	return dir, plan
}

func TestASweepAndAPlanExcludeEachOther(t *testing.T) {
	dir, plan := outliving(t)
	sweeper, err := Open(dir)
	must(t, err)
	defer sweeper.Close()
	if err := sweeper.ExcludePlans(); err == nil || !strings.Contains(err.Error(), "pf plan") {
		t.Errorf("beside a plan: %v", err)
	}
	must(t, plan.Close())
	must(t, sweeper.ExcludePlans())
	if _, err := Rehearse(dir); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("beside a sweep: %v", err)
	}
}

func TestARunWaitsForAPlanOnAnotherMachine(t *testing.T) {
	dir, plan := outliving(t)
	must(t, os.WriteFile(filepath.Join(dir, "lock"), []byte("process 1 on another.test, since long ago"), 0o666))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "pf plan") {
		t.Errorf("got %v", err)
	}
	must(t, plan.Close())
	run, err := Open(dir)
	must(t, err)
	must(t, run.Close())
}

func TestAPlanBesideARunSavesNoHashes(t *testing.T) {
	dir, plan := outliving(t)
	plan.Note(filepath.Join(dir, versionFile), "unsynced")
	must(t, plan.Close())
	if known := loadHashes(filepath.Join(dir, "hashes.json")).known; len(known) > 0 {
		t.Errorf("got %v", known)
	}
}
