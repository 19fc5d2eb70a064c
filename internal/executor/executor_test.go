package executor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"pathfinder/internal/stage"
)

// fakeQueue runs an array's tasks one after another, within Submit.
type fakeQueue struct {
	*testing.T
	store string
	// run may call serve, and says what the queue makes of the task.
	run func(try int, serve func(work func(*Task) error)) Phase

	mu        sync.Mutex // guards states
	states    map[string]map[int]State
	tries     int
	cancelled []string
	accepted  []string
	late      int // how often each output is not yet visible
	refuse    func(Array) error
	afterLook func() // with mu held
}

func newFakeQueue(t *testing.T, run func(int, func(func(*Task) error)) Phase) *fakeQueue {
	return &fakeQueue{T: t, store: t.TempDir(), run: run, states: map[string]map[int]State{}}
}

func (*fakeQueue) Name() string                            { return "fake" }
func (*fakeQueue) Grant(r stage.Resources) stage.Resources { return r }

func (q *fakeQueue) Submit(_ context.Context, a Array) (string, error) {
	if q.tries++; q.refuse != nil && q.refuse(a) != nil {
		return "", q.refuse(a)
	}
	states := map[int]State{}
	for i := range a.Tasks {
		log, err := os.Create(filepath.Join(a.Logs, LogName(a.Name, strconv.Itoa(i))))
		if err != nil {
			return "", err
		}
		states[i] = State{Phase: q.run(q.tries, func(work func(*Task) error) {
			_ = Serve(q.Context(), a.Command[2], i, Node{Name: "n", Log: log}, func(_ context.Context, t *Task) error { return work(t) })
		})}
		log.Close()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.states[a.Name] = states
	_, err := a.Receipt.WriteString("1")
	return a.Name, err
}

func (q *fakeQueue) States(_ context.Context, name string, _ time.Time) (map[int]State, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.afterLook != nil {
		defer q.afterLook()
	}
	return q.states[name], nil
}

func (q *fakeQueue) Cancel(name string) (bool, error) {
	q.cancelled = append(q.cancelled, name)
	return false, nil
}

// do is a run, with one task for its pieces.
func (q *fakeQueue) do(ctx context.Context, keys ...string) error {
	e, err := Open(q.store, q)
	if err != nil {
		return err
	}
	defer e.Close()
	e.program = func() (string, error) { return "pf", nil }
	w := Work{
		Title: `predict.a["$(x)"]`, Owner: "out", Queue: q, Resources: stage.Resources{MaxTasks: 1, ShardsPerTask: 9, Retries: 2, Latency: 60},
		Recipe: func() (json.RawMessage, error) { return nil, nil }, Report: func(Progress, bool) {}, Logf: q.Logf,
		Accept: func(key string, _ json.RawMessage) (bool, error) {
			if q.late--; q.late < 0 {
				q.accepted = append(q.accepted, key)
			}
			return q.late < 0, nil
		},
	}
	for _, key := range keys {
		w.Pieces = append(w.Pieces, Piece{Key: key})
	}
	return e.Do(ctx, w)
}

func (q *fakeQueue) expect(err error, tries int, accepted, words string) {
	q.Helper()
	if q.tries != tries || strings.Join(q.accepted, " ") != accepted || !strings.Contains(fmt.Sprint(err), words) {
		q.Errorf("%d tries gave %v: %v", q.tries, q.accepted, err)
	}
}

func finishAll(t *Task) (err error) {
	for _, p := range t.Pieces {
		err = errors.Join(err, t.Finish(p, 1))
	}
	return err
}

func TestAFailureIsRetriedAndThenToldWithItsLog(t *testing.T) {
	q := newFakeQueue(t, func(_ int, serve func(func(*Task) error)) Phase {
		serve(func(t *Task) error {
			if t.Pieces[0].Key == "a" {
				_ = t.Finish(t.Pieces[0], 1)
			}
			return errors.New("out of memory")
		})
		return Failed
	})
	q.expect(q.do(t.Context(), "a", "b"), 3, "a", "Error: out of memory")
}

func TestWhatEachSilentEndingCosts(t *testing.T) {
	for phase, want := range map[Phase]struct {
		tries           int
		accepted, words string
	}{
		Preempted: {6, "a", "<nil>"}, Failed: {3, "", "gave up after 3 tries"}, Cancelled: {1, "", "somebody cancelled"},
	} {
		q := newFakeQueue(t, func(try int, serve func(func(*Task) error)) Phase {
			if try < 6 {
				return phase
			}
			serve(finishAll)
			return Exited
		})
		q.expect(q.do(t.Context(), "a"), want.tries, want.accepted, want.words)
	}
}

func TestFilesThatShowUpLateAreWaitedFor(t *testing.T) {
	var writing sync.WaitGroup
	defer writing.Wait()
	q := newFakeQueue(t, func(_ int, serve func(func(*Task) error)) Phase {
		writing.Go(func() { time.Sleep(100 * time.Millisecond); serve(finishAll) })
		return Exited
	})
	q.late = 3
	q.expect(q.do(t.Context(), "a"), 1, "a", "<nil>")
}

func TestAnArrayThatIsRefusedIsMadeSmallerOrFailsItsStageAlone(t *testing.T) {
	keys := strings.Split("abcdefghijklmnopqrstuvwxyz", "")
	for limit, accepted := range []string{"", strings.Join(keys, " ")} {
		q := newFakeQueue(t, func(_ int, serve func(func(*Task) error)) Phase { serve(finishAll); return Exited })
		q.refuse = func(a Array) error {
			if a.Tasks > limit {
				return ErrTooManyTasks
			}
			return nil
		}
		err := q.do(t.Context(), keys...)
		if q.expect(err, 2, accepted, ""); errors.Is(err, ErrGaveUp) != (limit == 0) {
			t.Errorf("a limit of %d gave %v", limit, err)
		}
	}
}

func TestATaskThatWasGivenUpForDeadGivesWay(t *testing.T) {
	f := newFakeQueue(t, nil).leave("a")
	node := Node{Log: t.Output(), Requeue: func() error { return errors.New("it queued its successor again") }}
	var successor *Task
	err := Serve(t.Context(), f.dir, 0, node, func(ctx context.Context, _ *Task) (err error) {
		if successor, err = startTask(ctx, f.dir, 0, node); err != nil {
			return err
		}
		if err := os.MkdirAll(successor.Scratch, 0o777); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
			t.Error("it went on")
		}
		return ctx.Err()
	})
	_, lost := os.Stat(successor.Scratch)
	if n := f.readNote(0); !errors.Is(err, errReplaced) || n.Start != successor.note.Start || lost != nil {
		t.Errorf("%v, %v, %+v", err, lost, n)
	}
	if err := errors.Join(os.Remove(f.path(orderFile)), successor.save(false)); !errors.Is(err, errReplaced) {
		t.Errorf("with no order: %v", err)
	}
}

// leave is a run that is killed once it has submitted a job.
func (q *fakeQueue) leave(key string) *folder {
	f, err := newFolder(q.store, "t", order{Format: format, Queue: q.Name(), Owner: "out", Tasks: [][]Piece{{{Key: key}}}})
	if err != nil {
		q.Fatal(err)
	}
	q.states[f.name()] = map[int]State{0: {Phase: Waiting}}
	return f
}

func TestTheNextRunAdoptsWhatItWantsAndCancelsTheRest(t *testing.T) {
	q := newFakeQueue(t, nil)
	wanted, stale := q.leave("a"), q.leave("old")
	if _, err := Sweep(t.Context(), q.store, q, false, true); err == nil {
		t.Error("a store in use was swept")
	}
	time.AfterFunc(50*time.Millisecond, func() {
		_ = Serve(t.Context(), wanted.dir, 0, Node{}, func(_ context.Context, t *Task) error { return finishAll(t) })
	})
	if q.expect(q.do(t.Context(), "a"), 0, "a", "<nil>"); !slices.Equal(q.cancelled, []string{stale.name()}) {
		t.Errorf("it cancelled %v", q.cancelled)
	}
}

func TestAJobThatCtrlCIsStillEndingIsSubmittedAgain(t *testing.T) {
	for byARun, want := range map[bool]struct {
		tries           int
		accepted, words string
	}{true: {1, "a", "<nil>"}, false: {0, "", "somebody cancelled"}} {
		q := newFakeQueue(t, func(_ int, serve func(func(*Task) error)) Phase { serve(finishAll); return Exited })
		ending := q.leave("a")
		if byARun {
			_, _ = ending.cancel(q)
		}
		q.afterLook = func() { q.states[ending.name()] = map[int]State{0: {Phase: Cancelled}} }
		q.expect(q.do(t.Context(), "a"), want.tries, want.accepted, want.words)
	}
}

func TestAWarningStopsATaskOnlyOnceItHasGotSomewhere(t *testing.T) {
	f := newFakeQueue(t, nil).leave("a")
	warning, requeued := make(chan os.Signal, 1), false
	warning <- os.Interrupt
	err := Serve(t.Context(), f.dir, 0, Node{Log: t.Output(), Warning: warning, Requeue: func() error { requeued = true; return nil }}, func(ctx context.Context, task *Task) error {
		task.Step(7, 9, "")
		if time.Sleep(50 * time.Millisecond); ctx.Err() != nil {
			t.Error("it was stopped with nothing to save")
		}
		task.Step(8, 9, "")
		<-ctx.Done()
		return ctx.Err()
	})
	if n := f.readNote(0); err != nil || !requeued || !n.Advanced || n.Ending != stopped {
		t.Errorf("%v, %v, %+v", err, requeued, n)
	}
}

func TestSplitKeepsEveryPieceAndEvensOutTheRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var pieces []Piece
		for i, rows := range rapid.SliceOfN(rapid.IntRange(1, 3000), 1, 100).Draw(t, "rows") {
			pieces = append(pieces, Piece{Key: fmt.Sprintf("%03d", i), Rows: rows})
		}
		r := stage.Resources{MaxTasks: rapid.IntRange(1, 9).Draw(t, "tasks"), ShardsPerTask: rapid.IntRange(1, 20).Draw(t, "shards")}
		tasks := split(pieces, r, maxArray)
		var loads []int
		for _, task := range tasks {
			load := 0
			for _, p := range task {
				load += p.Rows
			}
			loads = append(loads, load)
		}
		all := slices.SortedFunc(slices.Values(slices.Concat(tasks...)), func(a, b Piece) int { return strings.Compare(a.Key, b.Key) })
		if fmt.Sprint(all) != fmt.Sprint(pieces) || slices.Min(loads) == 0 || slices.Max(loads)-slices.Min(loads) > 3000 ||
			len(tasks) < len(pieces) && len(tasks)%r.MaxTasks != 0 || len(tasks)*r.ShardsPerTask < len(pieces) {
			t.Fatalf("the tasks have %v rows", loads)
		}
	})
}
