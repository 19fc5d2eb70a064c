package executor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"

	"pathfinder/internal/device"
	"pathfinder/internal/stage"
)

// TaskCommand is the subcommand of this program that calls [Serve], with a folder and an index.
const TaskCommand = "task"

// ErrGaveUp marks the error of work that failed as often as it may.
var ErrGaveUp = errors.New("gave up")

// Work is what a stage has left to do.
type Work struct {
	Title     string // for people
	Owner     string // the same for all work whose result would be shown in one place
	Queue     Queue  // with none, only what is under way already is waited for
	Resources stage.Resources
	Environ   []string
	Pieces    []Piece
	Single    bool // as in [Array]

	// Recipe is called before the first submission, and returns what all pieces have in common.
	Recipe func() (json.RawMessage, error)
	// Accept commits a piece's output, unless the files that it names have yet to show up.
	Accept func(key string, output json.RawMessage) (visible bool, err error)
	// Report hears how the work stands, and whether any task is at it.
	Report func(p Progress, running bool)
	Logf   func(format string, args ...any)
}

// Progress counts rows, or a training's steps.
type Progress struct {
	Done   int    `json:"done"`
	Total  int    `json:"total,omitempty"`
	Status string `json:"status,omitempty"`
}

// Executor serves one run, which holds the store's lock.
type Executor struct {
	store   string
	cluster Queue // the one queue whose tasks outlive a run
	program func() (string, error)
	close   func() error

	mu   sync.Mutex // guards left
	left []*folder  // by earlier runs, and not yet adopted
}

// Open reads what earlier runs left in a store.
func Open(store string, cluster Queue) (*Executor, error) {
	left, err := readFolders(store)
	if err != nil {
		return nil, err
	}
	file, unreadable := openProgram() // which matters only if there is something to submit
	e := &Executor{store: store, cluster: cluster, left: left, close: file.Close}
	e.program = sync.OnceValues(func() (string, error) {
		if unreadable != nil {
			return "", unreadable
		}
		return keepProgram(store, file)
	})
	return e, nil
}

// Close ends no job.
func (e *Executor) Close() { _ = e.close() } // it was only read

// Site is where a queue would run a stage.
func Site(queue Queue, asked stage.Resources) device.Site {
	return device.Elsewhere(queue.Grant(asked).GPUs > 0)
}

// Inherited reports whether earlier runs left an owner any work that is not yet adopted.
func (e *Executor) Inherited(owner string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.ContainsFunc(e.left, func(f *folder) bool { return f.Owner == owner })
}

func (e *Executor) take(wanted func(*folder) bool) (taken []*folder) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.left = slices.DeleteFunc(e.left, func(f *folder) bool {
		if !wanted(f) {
			return false
		}
		taken = append(taken, f)
		return true
	})
	return taken
}

// Do adopts the arrays that are at any of the work already, submits the rest, and
// tries again what fails. Once ctx is done it cancels them.
func (e *Executor) Do(ctx context.Context, w Work) error {
	if w.Queue != nil {
		w.Resources = w.Queue.Grant(w.Resources)
	}
	l := newLedger(w)
	adopted := e.take(l.wants)
	e.Supersede(w.Owner, w.Queue, w.Logf)
	var errs []error
	for _, f := range adopted { // also once ctx is done, so that each is cancelled
		errs = append(errs, l.adopt(ctx, f, f.queueAmong(e.cluster)))
	}
	if err := errors.Join(errs...); err != nil || w.Queue == nil {
		return err
	}

	recipe := sync.OnceValues(w.Recipe)
	most := maxArray
	for pieces := l.missing(); len(pieces) > 0; pieces = l.missing() {
		o := order{
			Format: format, Queue: w.Queue.Name(), Owner: w.Owner, Site: Site(w.Queue, w.Resources),
			Latency: w.Resources.Latency, Tasks: split(pieces, w.Resources, most),
		}
		var err error
		if o.Recipe, err = recipe(); err != nil {
			return err
		}
		f, err := e.submit(ctx, w, o)
		if errors.Is(err, ErrTooManyTasks) && len(o.Tasks) > 1 {
			most = len(o.Tasks) / 2
			w.Logf("the queue does not take %d tasks at once, so it is offered %d longer ones", len(o.Tasks), most)
			continue
		}
		if err != nil {
			return err
		}
		if err := l.follow(ctx, f, w.Queue, logsDir(e.store)); err != nil {
			return err
		}
	}
	return nil
}

// Supersede cancels the jobs that an earlier run started for other settings of a stage.
// A run that does not use the cluster leaves them, as it may only have forgotten to.
func (e *Executor) Supersede(owner string, using Queue, logf func(string, ...any)) {
	for _, f := range e.take(func(f *folder) bool { return f.Owner == owner }) {
		switch queue := f.queueAmong(e.cluster); {
		case queue == nil || f.has(cancelledFile):
		case queue != using:
			logf("the job %s of an earlier run may be at work still; --executor %s would adopt or cancel it", f.name(), queue.Name())
		default:
			logf("cancelling the job %s of an earlier run, whose result is no longer wanted", f.name())
			err := f.awaitSubmission()
			if _, cancelErr := f.cancel(queue); errors.Join(err, cancelErr) != nil {
				logf("%v", errors.Join(err, cancelErr))
			}
		}
	}
}

func (e *Executor) submit(ctx context.Context, w Work, o order) (*folder, error) {
	program, err := e.program()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	f, err := newFolder(e.store, w.Title, o)
	if err != nil {
		return nil, err
	}
	receipt, err := f.lockReceipt()
	if err != nil {
		return nil, err
	}
	defer receipt.Close()
	id, err := w.Queue.Submit(ctx, Array{
		Name: f.name(), Tasks: len(o.Tasks), Single: w.Single, Command: []string{program, TaskCommand, f.dir},
		Environ: w.Environ, Logs: logsDir(e.store), Resources: w.Resources, Receipt: receipt, Logf: w.Logf,
	})
	if err != nil {
		// It may have been queued though the answer was lost. Without its folder it can do nothing.
		_, _ = w.Queue.Cancel(f.name())
		if ctx.Err() == nil { // a queue that refuses one stage's job may be running the others'
			err = fmt.Errorf("%w: %w", ErrGaveUp, err)
		}
		return nil, errors.Join(err, os.RemoveAll(f.dir))
	}
	if w.Single {
		w.Logf("queued as %s", id)
	} else {
		w.Logf("queued as %s: %s in %s", id, english.Plural(len(slices.Concat(o.Tasks...)), "shard", ""), english.Plural(len(o.Tasks), "task", ""))
	}
	return f, nil
}
