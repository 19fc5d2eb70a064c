package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize/english"

	"pathfinder/internal/tail"
	"pathfinder/internal/wait"
)

// ledger keeps count of one Work over all the arrays that it takes.
type ledger struct {
	Work
	wanted   map[string]bool // the keys that are not yet accepted
	failures map[string]int  // by key, since its task last got anywhere
	rows     int             // of the accepted pieces
}

func newLedger(w Work) *ledger {
	l := &ledger{Work: w, wanted: map[string]bool{}, failures: map[string]int{}}
	for _, p := range w.Pieces {
		l.wanted[p.Key] = true
	}
	return l
}

func (l *ledger) isWanted(p Piece) bool { return l.wanted[p.Key] }

func (l *ledger) wants(f *folder) bool {
	return slices.ContainsFunc(f.Tasks, func(task []Piece) bool { return slices.ContainsFunc(task, l.isWanted) })
}

func (l *ledger) missing() []Piece {
	return slices.DeleteFunc(slices.Clone(l.Pieces), func(p Piece) bool { return !l.isWanted(p) })
}

// adopt follows an earlier run's array. Its failures are not held against this run.
func (l *ledger) adopt(ctx context.Context, f *folder, queue Queue) error {
	if err := f.awaitSubmission(); err != nil {
		return err
	}
	if queue != nil {
		l.Logf("adopting the job %s of an earlier run", f.name())
	}
	byARun := f.has(cancelledFile) // the folder is gone once it has been watched
	tasks, err := l.watch(ctx, f, queue)
	for _, t := range tasks {
		if t.state.Phase == Cancelled && t.seenLive && !byARun && ctx.Err() == nil {
			return errCancelled(f)
		}
	}
	return err
}

func errCancelled(f *folder) error {
	return fmt.Errorf("%w: somebody cancelled its job %s", ErrGaveUp, f.name())
}

// follow returns when an array is over, and fails if what is left should not be tried again.
func (l *ledger) follow(ctx context.Context, f *folder, queue Queue, logs string) error {
	tasks, err := l.watch(ctx, f, queue)
	if err != nil {
		return err
	}
	var retried []string
	for _, t := range tasks {
		left := slices.DeleteFunc(slices.Clone(t.pieces), func(p Piece) bool { return !l.isWanted(p) })
		if len(left) == 0 {
			continue
		}
		if t.state.Phase == Cancelled {
			return errCancelled(f)
		}
		tries := 0
		for _, p := range left {
			if t.note.Advanced && t.note.Ending != failed && t.note.Ending != finished {
				l.failures[p.Key] = 0
			} else if t.state.Phase != Preempted {
				l.failures[p.Key]++
			}
			tries = max(tries, l.failures[p.Key])
		}
		log := filepath.Join(logs, LogName(f.name(), strconv.Itoa(t.index)))
		if tries > l.Resources.Retries {
			return fmt.Errorf("%w after %s: task %d %s. Its log is %s%s",
				ErrGaveUp, english.Plural(tries, "try", "tries"), t.index, t.fate(), log, l.quoteLog(ctx, log, t))
		}
		retried = append(retried, fmt.Sprintf("task %d %s, and is queued again; its log is %s", t.index, t.fate(), log))
	}
	for _, line := range retried {
		l.Logf("%s", line)
	}
	return nil
}

// quoteLog waits for the log of a task that is known to have written one.
func (l *ledger) quoteLog(ctx context.Context, path string, t *task) string {
	var end tail.Buffer
	read := func() error {
		log, err := os.Open(path)
		if err != nil {
			return err
		}
		defer log.Close()
		_, _ = log.Seek(-tail.MaxBytes, io.SeekEnd) // a shorter one is read from its start
		if n, err := io.Copy(&end, log); n == 0 {
			return errors.Join(err, os.ErrNotExist)
		}
		return nil
	}
	var patience time.Duration
	if t.note.Ending == failed {
		patience = seconds(l.Resources.Latency)
	}
	_ = eventually(ctx, patience, read) // the error is told without it
	return end.Quote()
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// eventually tries again for as long as a file that another machine wrote is missing.
func eventually(ctx context.Context, patience time.Duration, try func() error) error {
	for start := time.Now(); ; {
		if err := try(); !errors.Is(err, os.ErrNotExist) || time.Since(start) >= patience {
			return err
		}
		if err := pause(ctx, start); err != nil {
			return err
		}
	}
}

// pause sleeps between two looks at files, the longer the longer the wait has been.
func pause(ctx context.Context, start time.Time) error {
	return wait.For(ctx, min(max(time.Since(start)/100, 25*time.Millisecond), 2*time.Second))
}
