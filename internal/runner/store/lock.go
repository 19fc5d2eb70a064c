package store

import (
	"cmp"
	"fmt"
	"os"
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
	holder := fmt.Appendf(nil, "process %d%s since %s", os.Getpid(), onThisMachine(), time.Now().Format(time.DateTime))
	_ = os.WriteFile(s.lock.Path(), holder, 0o666) // without it, a plan only has to wait
	return nil
}

func (s *Store) holder() string {
	text, _ := os.ReadFile(s.lock.Path())
	return string(text)
}

func onThisMachine() string {
	host, _ := os.Hostname()
	return " on " + host + ","
}
