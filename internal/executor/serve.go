package executor

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"pathfinder/internal/crash"
	"pathfinder/internal/stage"
	"pathfinder/internal/wait"
)

const (
	noteInterval = 2 * time.Second
	maxLines     = 200
)

// ErrTold is the error of a task whose log already says why it did not finish.
var ErrTold = errors.New("the task did not finish")

// errReplaced is that of a start which a queue gave up for dead, as it does when a node is cut off.
var errReplaced = errors.New("this task has been started again elsewhere, or is no longer wanted")

// Node is what a task knows of the machine that it runs on.
type Node struct {
	Name    string
	Log     io.Writer
	Warning <-chan os.Signal // the time limit is near
	Requeue func() error     // has the queue start this task again

	SharesHost bool // no queue keeps other tasks from its memory
}

// Task is one task of an array, in the process that runs it.
type Task struct {
	Store   string
	Scratch string // a folder of its own, on the store's file system
	Recipe  json.RawMessage
	Pieces  []Piece // those that no earlier start has finished

	SharesHost bool // as in [Node]

	folder *folder
	index  int
	log    io.Writer
	moved  chan struct{} // closed once a stop would leave something to show
	move   func()

	mu        sync.Mutex // guards all below
	note      note
	firstStep int
	changed   bool
}

// Serve runs a task of the array in dir. Near its time limit the task is stopped and
// queued again, but only once it has got somewhere, or that could go on for ever.
func Serve(ctx context.Context, dir string, index int, node Node, work func(context.Context, *Task) error) error {
	t, err := startTask(ctx, dir, index, node)
	if err != nil {
		return err
	}
	working, stop := context.WithCancel(t.folder.Site.Attach(ctx))
	defer stop()
	crash.Go(func() {
		select {
		case <-node.Warning:
			<-t.moved
			t.Logf("its time limit is near")
			stop()
		case <-working.Done():
		}
	})
	stopNoting := wait.Every(noteInterval, func() {
		if err := t.save(false); errors.Is(err, errReplaced) { // of other errors, the last one counts
			stop()
		}
	})
	if len(t.Pieces) > 0 {
		err = work(working, t)
	}
	stopNoting()
	_ = os.RemoveAll(t.Scratch) // it goes with the array's folder anyway

	end := finished
	if err != nil && working.Err() != nil && errors.Is(err, context.Canceled) {
		end = stopped
		fmt.Fprintln(t.log, "Stopped.")
	} else if err != nil {
		end = failed
		fmt.Fprintln(t.log, "Error:", err) // before the note, which has the log read
	}
	t.change(func(n *note) {
		n.Ending, n.Advanced = end, n.Advanced || end == stopped && n.Progress.Total > 0 && n.Progress.Done > t.firstStep
	})
	switch saveErr := t.save(true); {
	case saveErr != nil || end == finished:
		return saveErr
	case end == stopped && ctx.Err() == nil:
		return node.Requeue()
	default:
		return ErrTold
	}
}

func startTask(ctx context.Context, dir string, index int, node Node) (*Task, error) {
	t := &Task{Store: filepath.Join(dir, "..", "..", ".."), SharesHost: node.SharesHost, index: index, log: node.Log, moved: make(chan struct{})}
	t.move = sync.OnceFunc(func() { close(t.moved) })
	err := eventually(ctx, seconds(stage.NewResources().Latency), func() (err error) {
		t.folder, err = readFolder(dir)
		return err
	})
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(t.folder.Tasks) {
		return nil, fmt.Errorf("%s has no task %d", dir, index)
	}
	before := t.folder.readNote(index)
	t.note = note{Start: rand.Text(), Starts: before.Starts + 1, Host: node.Name, Outputs: before.Outputs}
	if t.note.Outputs == nil {
		t.note.Outputs = map[string]json.RawMessage{}
	}
	scratch := t.folder.path(strconv.Itoa(index) + ".tmp")
	t.Recipe, t.Scratch = t.folder.Recipe, filepath.Join(scratch, t.note.Start)
	t.Pieces = slices.DeleteFunc(t.folder.Tasks[index], func(p Piece) bool { return t.note.Outputs[p.Key] != nil })
	err = t.save(true)
	_ = os.RemoveAll(scratch) // what a start that was killed left
	return t, err
}

// Await returns once files that another machine wrote are seen here.
func (t *Task) Await(ctx context.Context, paths ...string) error {
	return eventually(ctx, seconds(t.folder.Latency), func() error {
		for ; len(paths) > 0; paths = paths[1:] {
			if _, err := os.Stat(paths[0]); err != nil {
				return fmt.Errorf("%w; it must be on a file system that all nodes share", err)
			}
		}
		return nil
	})
}

// Logf writes a line to the log, and has the run print it too.
func (t *Task) Logf(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	t.change(func(n *note) {
		fmt.Fprintln(t.log, line)
		if len(n.Lines) < maxLines {
			n.Lines = append(n.Lines, line)
		}
	})
}

// Advance counts the rows of pieces in hand.
func (t *Task) Advance(rows int) { t.change(func(n *note) { n.Progress.Done += rows }) }

// Step says how far a training is. The first call says where it starts.
func (t *Task) Step(done, total int, status string) {
	t.change(func(n *note) {
		if n.Progress.Total == 0 {
			t.firstStep = done
		}
		if n.Progress = (Progress{done, total, status}); done > t.firstStep {
			t.move()
		}
	})
}

// Finish records the output of a piece. All that it names must be stored first.
func (t *Task) Finish(p Piece, output any) error {
	data, err := json.Marshal(output)
	if err != nil {
		return err
	}
	t.change(func(n *note) { n.Outputs[p.Key], n.Advanced, n.Progress.Done = data, true, n.Progress.Done-p.Rows })
	defer t.move()
	return t.save(true)
}

func (t *Task) change(do func(*note)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do(&t.note)
	t.changed = true
}

func (t *Task) save(always bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, err := os.Stat(t.folder.path(orderFile)); errors.Is(err, os.ErrNotExist) || t.folder.readNote(t.index).Starts > t.note.Starts {
		return errReplaced
	}
	if !t.changed && !always {
		return nil
	}
	t.changed = false
	return writeJSON(t.folder.notePath(t.index), t.note)
}
