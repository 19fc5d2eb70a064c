package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"pathfinder/internal/dataset"
	"pathfinder/internal/llm/llmtest"
	"pathfinder/internal/stage"
)

var seed = flag.Uint64("seed", 1, "decides the kill points and the faults")

// killPoint is a moment after the nth event of some sort in a kind of stage.
type killPoint struct {
	kind, event string // a row or a step is done, or a shard or a model is about to be committed
	nth         int64
	delay       time.Duration // so that it falls anywhere in the writes that follow
}

// mainOrDie is pf, which kills itself if $KILL_AT holds a point that it reaches.
func mainOrDie() {
	var at killPoint
	var events atomic.Int64
	if _, err := fmt.Sscan(os.Getenv("KILL_AT"), &at.kind, &at.event, &at.nth, &at.delay); err != nil {
		main()
	}
	watch(&kinds[slices.IndexFunc(kinds, func(k stage.Kind) bool { return k.Name == at.kind })], func(event string) {
		if event == at.event && events.Add(1) == at.nth {
			time.AfterFunc(at.delay, func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) })
		}
	})
	status := execute()
	if events.Load() >= at.nth {
		time.Sleep(time.Hour) // the kill is on its way
	}
	os.Exit(status)
}

// watch makes a kind tell of its events.
func watch(k *stage.Kind, tell func(event string)) {
	plain := *k
	k.Read = func(ctx context.Context, block any, limit int, to stage.ShardSink) error {
		return plain.Read(ctx, block, limit, func(rows func() dataset.Batch, drops []dataset.Drop) error {
			tell("commit")
			return to(rows, drops)
		})
	}
	k.Start = func(block any, shard dataset.Batch) (stage.Task, error) {
		inner, err := plain.Start(block, shard)
		task := inner
		task.Columns = func() dataset.Batch { tell("commit"); return inner.Columns() }
		task.Row = func(ctx context.Context, i int) error { defer tell("row"); return inner.Row(ctx, i) }
		if inner.Batch != nil {
			task.Batch = func(ctx context.Context, _ func(int)) ([]error, error) {
				return inner.Batch(ctx, func(int) { tell("row") })
			}
		}
		return task, err
	}
	k.Collect = func(block any) stage.TrainingSet { return watchedSet{plain.Collect(block), tell} }
}

type watchedSet struct {
	stage.TrainingSet
	tell func(event string)
}

func (s watchedSet) Train(ctx context.Context, dir string, report stage.Reporter) error {
	defer s.tell("commit")
	return s.TrainingSet.Train(ctx, dir, watchedReporter{report, s.tell})
}

type watchedReporter struct {
	stage.Reporter
	tell func(event string)
}

func (r watchedReporter) Step(int, int, string) { r.tell("row") }

// killPoints go through the stages in order, so that most find their stage unfinished.
func killPoints(random *rand.Rand) (points []killPoint) {
	for _, s := range [][2]string{ // r is after a row or a step, and c at a commit
		{"source", "cc"}, {"extract", "rrcrrrc"}, {"edges", "rrcrrrc"}, {"prune", "rrcrrrc"}, {"unfold", "rrcrrrc"},
		{"sft", "rrrrrc"}, {"grpo", "rrrrrc"}, {"predict", "rcrrc"}, {"eval", "rcc"},
	} {
		for _, letter := range s[1] {
			at := killPoint{s[0], "commit", 1, time.Duration(random.Int64N(int64(4 * time.Millisecond)))}
			if letter == 'r' {
				at.event, at.nth, at.delay = "row", 1+random.Int64N(rowsInFile/2), at.delay/4
			}
			points = append(points, at)
		}
	}
	return points
}

// flaky is a teacher with faults. It knows a process by its key.
type flaky struct {
	mu       sync.Mutex // guards all below
	faulty   bool
	tried    map[string]bool   // the requests that have had their chance of a fault
	answered map[string]string // the process that was last given each reply
	lost     map[string]int    // by process, its replies that a later one asked for again
	injected map[uint64]int
}

// newStore forgets what has been answered. Faults begin with the second store.
func (f *flaky) newStore() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faulty, f.answered = f.answered != nil, map[string]string{}
}

const sortsOfFault = 5

func (f *flaky) answer(_ int, r llmtest.Request) llmtest.Reply {
	reply, process := teach(r), r.Header.Get("Authorization")
	draw := dataset.Hash(fmt.Sprint(*seed, r.Body)).Uint64()
	if len(r.Messages) == 2 && draw%13 == 0 {
		reply.Text = reply.Text[:9] // the model's own broken JSON, which needs a repair
	}

	f.mu.Lock()
	if before, ok := f.answered[r.Body]; ok && before != process {
		f.lost[before]++
	}
	delete(f.answered, r.Body)
	fault := uint64(sortsOfFault)
	if f.faulty && !f.tried[r.Body] {
		f.tried[r.Body] = true
		if turn := uint64(len(f.tried)) + *seed; turn%8 == 0 {
			fault = turn / 8 % sortsOfFault
		}
	}
	if fault >= sortsOfFault {
		f.answered[r.Body] = process
	} else {
		f.injected[fault]++
	}
	f.mu.Unlock()

	switch fault {
	case 0:
		return llmtest.Reply{Status: http.StatusTooManyRequests}
	case 1:
		return llmtest.Reply{Status: http.StatusInternalServerError}
	case 2:
		return llmtest.Reply{Status: http.StatusOK, Body: `{"choices": [{"mess`}
	case 3:
		return llmtest.Reply{Hang: true}
	case 4:
		time.Sleep(400 * time.Millisecond) // past the time-out
	}
	return reply
}

func TestFault10KilledAtFiftyPointsARunEndsTheSame(t *testing.T) {
	teacher := &flaky{tried: map[string]bool{}, lost: map[string]int{}, injected: map[uint64]int{}}
	url := llmtest.Start(t, teacher.answer).URL
	teacher.newStore()
	want := newLab(t, url).finish()

	points, processes := killPoints(rand.New(rand.NewPCG(*seed, 0))), 0
	if len(points) != 50 {
		t.Fatalf("there are %d points", len(points))
	}
	// A run that gets past its point to the end leaves that point to a new folder.
	for len(points) > 0 {
		l, left := newLab(t, url), len(points)
		teacher.newStore()
		for ; len(points) > 0; points = points[1:] {
			at := points[0]
			processes++
			p := l.command(fmt.Sprintf("export KEY=process-%d KILL_AT='%s %s %d %d';", processes, at.kind, at.event, at.nth, at.delay))
			if p.Run() == nil {
				break
			}
			if !strings.Contains(p.ProcessState.String(), "killed") {
				t.Fatalf("on the way to %v: %s", at, &p.stderr)
			}
		}
		if len(points) == left {
			t.Fatalf("a whole run never reached %v", points[0])
		}
		l.compare(l.finish(), want)
	}

	teacher.mu.Lock()
	defer teacher.mu.Unlock()
	for process, lost := range teacher.lost {
		if lost > concurrency {
			t.Errorf("%d replies to %s were bought again, and only %d can be in flight", lost, process, concurrency)
		}
	}
	if len(teacher.injected) != sortsOfFault {
		t.Errorf("not every sort of fault was met: %v", teacher.injected)
	}
	t.Logf("%d processes; faults by sort: %v; replies bought again: %v", processes, teacher.injected, teacher.lost)
}
