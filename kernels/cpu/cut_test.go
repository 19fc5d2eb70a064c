package cpu

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"golang.org/x/sys/unix"
)

// handover is charged for each job of several tasks. It is assumed, not measured.
const handover = time.Microsecond

// Cut is a Backend that cuts work for many threads, does it on one, and works
// out from the tasks' times how long the many would take.
type Cut struct {
	*Backend
	last    time.Time
	ran     time.Duration // the thread's time at last
	Alone   time.Duration
	Sharing map[string]time.Duration // by kernel, or "serial" for the time between jobs
}

func NewCut(t testing.TB, threads int) *Cut {
	set, _ := chooseInstructions("")
	c := &Cut{Backend: open(set, threads)}
	runtime.LockOSThread() // until the test's goroutine ends
	t.Cleanup(func() { c.Close() })
	c.pool.divert = c.run
	c.Reset()
	return c
}

func (c *Cut) Reset() {
	c.Alone, c.Sharing = 0, map[string]time.Duration{}
	c.ran, c.last = threadTime(), time.Now()
}

// threadTime stands still while the system runs something else, but is too slow to read for each task.
func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t)
	return time.Duration(t.Nano())
}

func (c *Cut) run(n int, task func(w *worker, i int)) {
	serial, began := time.Since(c.last), threadTime()
	serial = min(serial, began-c.ran)
	times, total := make([]time.Duration, max(n, 1)), time.Duration(0)
	for i := range n {
		start := time.Now()
		task(c.pool.workers[0], i)
		times[i] = time.Since(start)
		total += times[i]
	}
	longest := slices.Index(times, slices.Max(times))
	lost := min(max(total-(threadTime()-began), 0), times[longest]) // to other programs
	times[longest] -= lost
	c.Alone += serial + total - lost
	c.Sharing["serial"] += serial
	c.Sharing[callingKernel()] += span(times, min(n, len(c.pool.workers)))
	c.ran, c.last = threadTime(), time.Now()
}

// span plays a job out by the pool's rules, and returns when its last task ends.
func span(times []time.Duration, threads int) time.Duration {
	if len(times) == 1 {
		return times[0]
	}
	clocks, next := make([]time.Duration, threads), make([]int, threads)
	for id := range next {
		next[id] = share(len(times), id, threads)
	}
	for range times {
		id := slices.Index(clocks, slices.Min(clocks))
		owner := id
		for next[owner] == share(len(times), owner+1, threads) {
			owner = (owner + 1) % threads
		}
		clocks[id] += times[next[owner]]
		next[owner]++
	}
	return slices.Max(clocks) + handover
}

func callingKernel() string {
	var stack [16]uintptr
	frames := runtime.CallersFrames(stack[:runtime.Callers(3, stack[:])])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if _, name, ok := strings.Cut(frame.Function, "cpu.(*Backend)."); ok && unicode.IsUpper(rune(name[0])) {
			return name
		}
	}
	return "other"
}

func TestSpanFollowsThePool(t *testing.T) {
	// The second thread ends its own share at 2, and then takes the first's second task.
	if got := span([]time.Duration{5, 4, 1, 1}, 2) - handover; got != 6 {
		t.Errorf("the job takes %d, want 6", got)
	}
}
