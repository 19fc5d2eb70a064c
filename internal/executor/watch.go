package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

// task is what a run knows of one task.
type task struct {
	index    int
	pieces   []Piece
	note     note
	told     int // how many of its lines have been passed on
	state    State
	seenLive bool
	endedAt  time.Time // when it was first known to have
	over     bool      // nothing more is to be expected of it
}

// fate says what became of a task that did not finish its work.
func (t *task) fate() string {
	switch {
	case t.note.Ending == failed:
		return "failed on " + t.note.Host
	case t.note.Ending == finished:
		return "finished on " + t.note.Host + ", but its files did not show up here"
	case t.state.Phase == TimedOut && !t.note.Advanced:
		return "reached its time limit with nothing saved"
	case t.state.Phase == Exited && t.note.Ending == "":
		return "ended, but its files did not show up here: the store must be on a shared file system"
	default:
		return fmt.Sprintf("was stopped (%s)", cmp.Or(t.state.Words, "it has left the queue"))
	}
}

// watcher follows one array. The tasks' notes tell most of it, and promptly; the
// queue, which is asked seldom, tells of those that died without a word.
type watcher struct {
	*ledger
	*folder
	queue  Queue // nil if it ended with an earlier run
	start  time.Time
	tasks  []*task
	listed bool            // the queue has answered, so the states mean something
	said   map[string]bool // what is not worth saying twice
}

// watch returns when nothing more can come of an array, and deletes its folder.
func (l *ledger) watch(ctx context.Context, f *folder, queue Queue) ([]*task, error) {
	w := &watcher{ledger: l, folder: f, queue: queue, start: time.Now(), listed: queue == nil, said: map[string]bool{}}
	for i, pieces := range f.Tasks {
		w.tasks = append(w.tasks, &task{index: i, pieces: pieces})
	}
	defer func() { l.Report(Progress{Done: l.rows}, false) }()
	for {
		w.askQueue(ctx)
		err := w.readNotes()
		if err == nil && !slices.ContainsFunc(w.tasks, func(t *task) bool { return !t.over }) {
			w.clear()
			return w.tasks, nil
		}
		if err = cmp.Or(err, pause(ctx, w.start)); err != nil {
			return nil, w.abandon(err)
		}
	}
}

func (w *watcher) sayOnce(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !w.said[line] {
		w.said[line] = true
		w.Logf("%s", line)
	}
}

// askQueue takes an error for a passing one: a controller that is down has lost no job.
func (w *watcher) askQueue(ctx context.Context) {
	if w.queue == nil {
		return
	}
	states, err := w.queue.States(ctx, w.name(), w.start)
	if err != nil && ctx.Err() == nil {
		w.sayOnce("still waiting, though %v", err)
	}
	if states == nil {
		return
	}
	w.listed = true
	for _, t := range w.tasks {
		t.state = states[t.index]
		t.seenLive = t.seenLive || t.state.Live()
	}
	if !slices.ContainsFunc(w.tasks, func(t *task) bool { return t.state.Phase == Running }) {
		if i := slices.IndexFunc(w.tasks, func(t *task) bool { return t.state.Phase == Waiting && t.state.Words != "" }); i >= 0 {
			w.sayOnce("%s", w.tasks[i].state.Words)
		}
	}
}

func (w *watcher) readNotes() error {
	var progress Progress
	running := false
	for _, t := range w.tasks {
		if t.over {
			continue
		}
		w.hear(t, w.readNote(t.index))
		if err := w.accept(t); err != nil {
			return err
		}
		if t.over = w.isOver(t); !t.over && t.note.Start != "" && t.note.Ending == "" {
			running = true
			progress = Progress{progress.Done + t.note.Progress.Done, t.note.Progress.Total, t.note.Progress.Status}
		}
	}
	progress.Done += w.rows
	w.Report(progress, running)
	return nil
}

// hear passes on a task's lines. An array's tasks mostly say the same.
func (w *watcher) hear(t *task, n note) {
	if n.Start == "" {
		return
	}
	if n.Start != t.note.Start {
		t.told = 0
		w.Logf("task %d started on %s", t.index, n.Host)
	}
	for _, line := range n.Lines[min(t.told, len(n.Lines)):] {
		w.sayOnce("%s", line)
	}
	t.note, t.told = n, len(n.Lines)
}

func (w *watcher) accept(t *task) error {
	for _, p := range t.pieces {
		if output, ok := t.note.Outputs[p.Key]; ok && w.isWanted(p) {
			visible, err := w.Accept(p.Key, output)
			if err != nil {
				return err
			}
			if visible {
				delete(w.wanted, p.Key)
				w.rows += p.Rows
			}
		}
	}
	return nil
}

func (w *watcher) isOver(t *task) bool {
	if t.note.Ending != finished && t.note.Ending != failed && (!w.listed || t.state.Live()) {
		t.endedAt = time.Time{}
		return false
	}
	if t.endedAt.IsZero() {
		t.endedAt = time.Now()
	}
	if !w.mayYetShow(t) || time.Since(t.endedAt) >= seconds(w.Latency) {
		return true
	}
	if time.Since(t.endedAt) > time.Second {
		w.sayOnce("waiting up to %gs for the files of task %d to show up", w.Latency, t.index)
	}
	return false
}

// mayYetShow reports whether a task that has ended may have written more than is seen here.
func (w *watcher) mayYetShow(t *task) bool {
	switch {
	case !slices.ContainsFunc(t.pieces, w.isWanted):
		return false
	case t.note.Ending != "":
		return slices.ContainsFunc(t.pieces, func(p Piece) bool { return w.isWanted(p) && t.note.Outputs[p.Key] != nil })
	case t.state == State{}:
		return w.has(receiptFile) && !w.has(cancelledFile)
	default:
		return t.state.Phase == Exited || t.state.Phase == TimedOut
	}
}

// clear makes sure that the queue does not start again what is about to be submitted anew.
func (w *watcher) clear() {
	if w.queue != nil && slices.ContainsFunc(w.tasks, func(t *task) bool { return t.note.Ending != finished && t.note.Ending != failed }) {
		_, _ = w.queue.Cancel(w.name()) // without its folder a task can do nothing anyway
	}
	_ = os.RemoveAll(w.dir) // on NFS, not while a process that is ending has a file of it open
}

// abandon cancels the array. Its folder stays while a task may be saving its work.
func (w *watcher) abandon(cause error) error {
	if w.queue == nil {
		return cause
	}
	ended, err := w.cancel(w.queue)
	if err != nil {
		w.Logf("its job %s may be at work still: %v", w.name(), err)
	} else {
		w.Logf("cancelled its job %s", w.name())
	}
	if ended && w.readNotes() == nil {
		err = os.RemoveAll(w.dir)
	}
	return errors.Join(cause, err)
}
