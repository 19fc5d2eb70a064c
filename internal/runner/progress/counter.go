package progress

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"
)

// Counter counts rows or steps, and the time that they take. It is safe for
// concurrent use.
type Counter struct {
	mu     sync.Mutex // guards all below
	now    reading
	since  time.Time     // when work last began or ended
	before time.Duration // of work, until then
	setup  time.Duration // of work before the first step
}

// NewCounter returns a counter of a unit, such as "row".
func NewCounter(unit string) *Counter { return &Counter{now: reading{unit: unit}} }

// Work runs the clock until done is first called. Spells of work may overlap.
func (c *Counter) Work() (done func()) {
	add := func(spells int) {
		c.update(func(r *reading) { c.before, c.since, r.spells = c.clock(), time.Now(), r.spells+spells })
	}
	add(1)
	return sync.OnceFunc(func() { add(-1) })
}

// Worked is how long the clock has run.
func (c *Counter) Worked() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.clock()
}

func (c *Counter) clock() time.Duration {
	if c.now.spells == 0 {
		return c.before
	}
	return c.before + time.Since(c.since)
}

// Advance counts work that was done.
func (c *Counter) Advance(n int) {
	c.update(func(r *reading) { r.done, r.spent = r.done+n, c.clock()-c.setup })
}

// Skip counts work that was cached, and so says nothing about the rate.
func (c *Counter) Skip(n int) {
	c.update(func(r *reading) { r.done, r.skipped = r.done+n, r.skipped+n })
}

// Expect sets the total; 0 means unknown.
func (c *Counter) Expect(total int) { c.update(func(r *reading) { r.total = total }) }

// Await names what is waited for while the clock stands still; at first it is "input".
func (c *Counter) Await(what string) { c.update(func(r *reading) { r.awaited = what }) }

// Restart begins another count, while the clock goes on.
func (c *Counter) Restart(unit string, total int) {
	c.update(func(r *reading) { *r, c.setup = reading{unit: unit, total: total, spells: r.spells}, c.clock() })
}

// Set replaces the counts, and adds a few words to them. The first call is the start.
func (c *Counter) Set(done, total int, status string) {
	c.update(func(r *reading) {
		if r.total == 0 { // loading is not a step, nor are those that a checkpoint had done
			c.setup, r.skipped = c.clock(), done
		}
		if done != r.done {
			r.spent = c.clock() - c.setup
		}
		r.done, r.total, r.status = done, total, status
	})
}

func (c *Counter) update(change func(*reading)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.now)
}

// String says how far the work is.
func (c *Counter) String() string { return c.read().String() }

func (c *Counter) read() reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

type reading struct {
	unit, status, awaited string
	done, skipped, total  int
	spells                int           // of work, under way
	spent                 time.Duration // until the last advance, so the rate holds still in a slow step
}

func (r reading) String() string {
	parts := []string{fmt.Sprintf("%d %ss", r.done, r.unit)}
	if r.total > 0 {
		parts[0] = fmt.Sprintf("%d/%d %ss", r.done, r.total, r.unit)
	} else if r.done == 0 {
		parts[0] = "starting"
	}
	if r.spells == 0 {
		return parts[0] + ", waiting for " + cmp.Or(r.awaited, "input")
	}
	if worked := r.done - r.skipped; worked > 0 && r.spent > 0 {
		each := r.spent.Seconds() / float64(worked)
		switch {
		case each > 1:
			parts = append(parts, fmt.Sprintf("%.1fs each", each))
		case each > 0.1:
			parts = append(parts, fmt.Sprintf("%.1f/s", 1/each))
		default:
			parts = append(parts, fmt.Sprintf("%.0f/s", 1/each))
		}
		if r.total > r.done {
			left := time.Duration(each * float64(r.total-r.done) * float64(time.Second))
			parts = append(parts, left.Round(time.Second).String()+" left")
		}
	}
	if r.status != "" {
		parts = append(parts, r.status)
	}
	return strings.Join(parts, ", ")
}

// Duration prints a time to the precision that a person wants.
func Duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
