package share

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const lockPrefix = "lock"

// leaseTime is how long a writer that has died keeps the others out.
const leaseTime = 20 * time.Second

// lease is a lock for storage that has none, and perhaps no conditional writes.
// A writer puts down a file of its own and then lists them all, so of two that
// try at once, at least one sees the other and steps back. Ages go by the
// server's clock alone.
type lease struct {
	place   place
	name    string
	renewed atomic.Int64 // when the last renewal that came in time was sent, in Unix nanoseconds
	stop    func()
}

func acquire(ctx context.Context, p place, waiting func()) (*lease, error) {
	l := &lease{place: p, name: staging + lockPrefix + "-" + rand.Text(), stop: func() {}}
	for {
		alone, err := l.try(ctx)
		if alone {
			break
		}
		if released := l.release(); err != nil || released != nil {
			return nil, cmp.Or(err, released)
		}
		waiting()
		if !sleep(ctx, mathrand.N(leaseTime/20)) {
			return nil, ctx.Err()
		}
	}
	holding, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	l.stop = func() { stop(); <-stopped }
	go func() {
		defer close(stopped)
		for sleep(holding, leaseTime/10) {
			l.renew(context.WithoutCancel(holding)) // one that is abandoned could land after the release
		}
	}()
	return l, nil
}

func (l *lease) try(ctx context.Context) (alone bool, err error) {
	l.renewed.Store(time.Now().UnixNano())
	if err := l.write(ctx); err != nil {
		return false, err
	}
	var locks []entry
	for e, err := range l.place.list(ctx, staging+lockPrefix) {
		if err != nil {
			return false, err
		}
		locks = append(locks, e)
	}
	ours := slices.IndexFunc(locks, func(e entry) bool { return e.name == l.name })
	if ours < 0 {
		return false, fmt.Errorf("%s does not list a file that it has just stored, so two pushes could not be kept apart", l.place)
	}
	for i, other := range locks {
		if i == ours {
			continue
		}
		if locks[ours].modified.Sub(other.modified) <= leaseTime {
			return false, nil
		}
		if err := l.place.remove(ctx, other.name); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (l *lease) write(ctx context.Context) error {
	return l.place.put(ctx, l.name, strings.NewReader(time.Now().UTC().Format(time.RFC3339Nano)))
}

func (l *lease) renew(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leaseTime/4)
	defer cancel()
	if sent := time.Now(); l.check() == nil && l.write(ctx) == nil && l.check() == nil {
		l.renewed.Store(sent.UnixNano())
	}
}

// check fails for good once another writer may soon take this one for dead. It goes
// by the wall clock, which runs on while a laptop sleeps.
func (l *lease) check() error {
	if time.Duration(time.Now().UnixNano()-l.renewed.Load()) > leaseTime*3/4 {
		return fmt.Errorf("%s was out of reach for so long that another push may have begun: push again", l.place)
	}
	return nil
}

func (l *lease) release() error {
	l.stop()
	ctx, cancel := context.WithTimeout(context.Background(), leaseTime/4)
	defer cancel()
	return l.place.remove(ctx, l.name)
}

func sleep(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
