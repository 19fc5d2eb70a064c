package share

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pathfinder/internal/wait"
)

const (
	lockPrefix = "lock"

	leaseTime = 20 * time.Second // for which a writer that has died keeps the others out
	safeTime  = leaseTime * 3 / 4
	maxTries  = 5 // at renewing a lease that has lapsed
)

// lease is a lock for storage that has none, and perhaps no conditional writes.
// A writer puts down a file and then lists them all, so of two that try at once,
// at least one sees the other and steps back. The holder keeps replacing its file
// with a new one. Whoever takes it for dead deletes that file first, so a holder
// that was out of touch, and finds it still there, has lost nothing.
type lease struct {
	place   place
	prefix  string       // of our files
	renewed atomic.Int64 // when our file was sent, in Unix nanoseconds
	stop    func()       // ends the renewals

	mu      sync.Mutex // guards the rest
	current string
	written int
}

// sighting is what a writer sees after it has put down a file. Its times are the server's.
type sighting struct {
	sent         time.Time
	fresh        entry
	ours, others []entry // without fresh
}

func acquire(ctx context.Context, p place, waiting func()) (*lease, error) {
	l := &lease{place: p, prefix: staging + lockPrefix + "-" + rand.Text(), stop: func() {}}
	for {
		s, err := l.look(ctx)
		alive := func(e entry) bool { return s.fresh.modified.Sub(e.modified) <= leaseTime }
		if err == nil && !slices.ContainsFunc(s.others, alive) {
			if err = l.hold(ctx, s, s.others); err == nil {
				break
			}
		}
		if err := cmp.Or(err, l.release()); err != nil {
			return nil, err
		}
		waiting()
		if err := wait.For(ctx, mathrand.N(leaseTime/20)); err != nil {
			return nil, err
		}
	}
	lasting := context.WithoutCancel(ctx) // a write that is abandoned could land after the release
	l.stop = sync.OnceFunc(wait.Every(leaseTime/5, func() {
		_ = l.renew(lasting) // check tries again, and says why it cannot
	}))
	return l, nil
}

func (l *lease) look(ctx context.Context) (s sighting, _ error) {
	l.written++
	name := fmt.Sprint(l.prefix, "-", l.written)
	s.sent = time.Now()
	if err := l.place.put(ctx, name, strings.NewReader("pf is pushing here.\n")); err != nil {
		return s, err
	}
	for e, err := range l.place.list(ctx, staging+lockPrefix) {
		switch {
		case err != nil:
			return s, err
		case e.name == name:
			s.fresh = e
		case strings.HasPrefix(e.name, l.prefix):
			s.ours = append(s.ours, e)
		default:
			s.others = append(s.others, e)
		}
	}
	if s.fresh.name == "" {
		return s, fmt.Errorf("%s does not list a file that it has just stored, so two pushes could not be kept apart", l.place)
	}
	return s, nil
}

// hold makes the fresh file the lock, in place of some that are stale.
func (l *lease) hold(ctx context.Context, s sighting, stale []entry) error {
	l.current = s.fresh.name
	l.renewed.Store(s.sent.UnixNano())
	return each(ctx, stale, func(ctx context.Context, e entry) error { return l.place.remove(ctx, e.name) })
}

// renew does nothing while it cannot tell whether another is taking over.
func (l *lease) renew(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 3*leaseTime)
	defer cancel()
	s, err := l.look(ctx)
	if err != nil {
		return err
	}
	last := slices.IndexFunc(s.ours, func(e entry) bool { return e.name == l.current })
	switch {
	case last < 0:
		return cmp.Or(l.place.remove(ctx, s.fresh.name), l.lost())
	case len(s.others) > 0 && s.fresh.modified.Sub(s.ours[last].modified) > safeTime:
		return l.place.remove(ctx, s.fresh.name)
	}
	return l.hold(ctx, s, s.ours)
}

func (l *lease) lost() error {
	return fmt.Errorf("%s was out of reach for so long that another push may have begun: push again", l.place)
}

// check returns once no other writer can take this one for dead for a while. It
// goes by the wall clock, which runs on while a laptop sleeps.
func (l *lease) check(ctx context.Context) error {
	for try := 0; time.Duration(time.Now().UnixNano()-l.renewed.Load()) > safeTime; try++ {
		if try == maxTries || wait.For(ctx, time.Duration(try)*leaseTime/20) != nil {
			return cmp.Or(ctx.Err(), l.lost())
		}
		if err := l.renew(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (l *lease) release() error {
	l.stop()
	ctx, cancel := context.WithTimeout(context.Background(), leaseTime)
	defer cancel()
	for e, err := range l.place.list(ctx, l.prefix) {
		if err != nil {
			return err
		}
		if err := l.place.remove(ctx, e.name); err != nil {
			return err
		}
	}
	return nil
}
