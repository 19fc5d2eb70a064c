// Package cards is the queue of a machine with several GPUs. Each task is a process
// that sees one of them, and has it to itself.
package cards

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"pathfinder/internal/crash"
	"pathfinder/internal/device"
	"pathfinder/internal/executor"
	"pathfinder/internal/stage"
)

// TiedFlag has a task stop when its input ends, which it does if the run is killed.
const TiedFlag = "tied"

// Queue implements [executor.Queue].
type Queue struct {
	free chan string

	mu     sync.Mutex // guards arrays and their states
	arrays map[string]*array
}

type array struct {
	executor.Array
	states  map[int]executor.State
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// New returns a queue over the cards that [device.Cards] lists.
func New(cards []string) *Queue {
	q := &Queue{free: make(chan string, len(cards)), arrays: map[string]*array{}}
	for _, card := range cards {
		q.free <- card
	}
	return q
}

// Name implements [executor.Queue].
func (*Queue) Name() string { return "cards" }

// Grant gives no second try: no node can fail here, so a fault would only come again.
func (q *Queue) Grant(stage.Resources) stage.Resources {
	return stage.Resources{GPUs: 1, MaxTasks: cap(q.free), ShardsPerTask: 64}
}

// Submit implements [executor.Queue].
func (q *Queue) Submit(_ context.Context, submitted executor.Array) (string, error) {
	ctx, cancel := context.WithCancel(context.Background())
	a := &array{Array: submitted, states: map[int]executor.State{}, cancel: cancel}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.arrays[a.Name] = a
	for i := range a.Tasks {
		a.states[i] = executor.State{Phase: executor.Waiting, Words: "waiting for a GPU"}
		work := func() { q.set(a, i, q.run(ctx, a, i)) }
		a.running.Go(func() { crash.Guard(work) })
	}
	return a.Name, nil
}

func (q *Queue) set(a *array, index int, state executor.State) {
	q.mu.Lock()
	defer q.mu.Unlock()
	a.states[index] = state
}

func (q *Queue) run(ctx context.Context, a *array, index int) executor.State {
	select {
	case <-ctx.Done():
		return executor.State{Phase: executor.Cancelled}
	case card := <-q.free:
		defer func() { q.free <- card }()
		q.set(a, index, executor.State{Phase: executor.Running})
		if err := a.start(ctx, strconv.Itoa(index), card); err != nil {
			return executor.State{Phase: executor.Failed, Words: err.Error()}
		}
		return executor.State{Phase: executor.Exited}
	}
}

func (a *array) start(ctx context.Context, index, card string) error {
	log, err := os.Create(filepath.Join(a.Logs, executor.LogName(a.Name, index)))
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, a.Command[0], append(slices.Clone(a.Command[1:]), index, "--"+TiedFlag)...)
	command.Env = append(slices.Clone(a.Environ), device.VisibleVariable+"="+card)
	command.Stdout, command.Stderr = log, log
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for the run to pass on
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	_, err = command.StdinPipe()
	return errors.Join(err, command.Run(), log.Close())
}

// States implements [executor.Queue].
func (q *Queue) States(_ context.Context, name string, since time.Time) (map[int]executor.State, error) {
	if time.Since(since) < settling {
		return nil, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return maps.Clone(q.arrays[name].states), nil
}

// settling keeps a task from being called waiting just before it takes a free card.
const settling = 100 * time.Millisecond

// Cancel waits, so that a training has saved its checkpoint when the run ends.
func (q *Queue) Cancel(name string) (bool, error) {
	q.mu.Lock()
	a := q.arrays[name]
	q.mu.Unlock()
	a.cancel()
	a.running.Wait()
	return true, nil
}
