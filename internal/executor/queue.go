// Package executor has other processes do a stage's work: the jobs of a cluster,
// or one process for each GPU. All that they say to each other lies in the store:
//
//	jobs/work/NAME/task.json   what to do; written before the array NAME is submitted
//	jobs/work/NAME/receipt     locked while it is being submitted
//	jobs/work/NAME/3.json      how task 3 stands, and what it has finished
//	jobs/logs/NAME.3.log       what task 3 printed
//	jobs/programs/…/pf         the program as it was when it submitted them
//
// So jobs outlive the run that started them, and the next run finds them by name.
package executor

import (
	"context"
	"errors"
	"os"
	"time"

	"pathfinder/internal/stage"
)

// ErrTooManyTasks marks a refusal that a smaller array might not meet.
var ErrTooManyTasks = errors.New("the job is over the queue's limits")

// Queue starts processes. It is safe for concurrent use.
type Queue interface {
	Name() string

	// Grant says what a stage that asks for some resources is given.
	Grant(asked stage.Resources) stage.Resources

	// Submit queues an array, and returns what a person would call it.
	Submit(ctx context.Context, array Array) (id string, err error)

	// States returns how an array's tasks stood at some time after since, or nil if it
	// is too soon to ask again. A task that is long over may be left out.
	States(ctx context.Context, name string, since time.Time) (map[int]State, error)

	// Cancel sends SIGTERM to an array's tasks, and starts no more of them. If it has
	// seen them end, it says so.
	Cancel(name string) (ended bool, err error)
}

// Array is some tasks that run one command, each with its index as a last argument.
type Array struct {
	Name      string // unique, and of letters, digits and ._- alone
	Tasks     int
	Single    bool // it is one job by nature, and no array
	Command   []string
	Environ   []string
	Logs      string // the folder for each task's [LogName]
	Resources stage.Resources
	Logf      func(format string, args ...any) // says what a submission waits for

	// Receipt is locked. Any process that submits the array inherits it, and writes
	// to it once it has.
	Receipt *os.File
}

// NamePrefix starts the name of every [Array].
const NamePrefix = "pf-"

// LogName is the name of a task's log.
func LogName(array, index string) string { return array + "." + index + ".log" }

// Phase is how far a task is, as its queue sees it.
type Phase int

// The phases. Those after Running are endings.
const (
	Waiting Phase = iota + 1
	Running
	Exited // with status 0
	Failed
	TimedOut
	Preempted
	Cancelled
)

// State is a phase, and the queue's own words for it. The zero State is that of a
// task which the queue does not know.
type State struct {
	Phase Phase
	Words string
}

// Live reports whether the task has yet to end.
func (s State) Live() bool { return s.Phase == Waiting || s.Phase == Running }
