package llm

import (
	"context"
	"sync"
	"time"

	"pathfinder/internal/wait"
)

// pacer spaces a block's requests evenly, since providers enforce a minute's
// limit over much shorter spans, and holds them all while the server asks.
type pacer struct {
	perRequest, perToken float64 // in minutes; 0 for no limit

	turn chan struct{} // holds a token while a request is first in line
	next time.Time     // guarded by turn

	mu     sync.Mutex // guards resume
	resume time.Time
}

func newPacer(requestsPerMinute, tokensPerMinute int) *pacer {
	inverse := func(n int) float64 {
		if n == 0 {
			return 0
		}
		return 1 / float64(n)
	}
	return &pacer{perRequest: inverse(requestsPerMinute), perToken: inverse(tokensPerMinute), turn: make(chan struct{}, 1)}
}

// timerSlack is the lateness of a timer that the next request may make up for.
const timerSlack = 10 * time.Millisecond

// admit waits until a request of so many tokens may go.
func (p *pacer) admit(ctx context.Context, tokens float64) error {
	gap := time.Duration(max(p.perRequest, p.perToken*tokens) * float64(time.Minute))
	if gap == 0 {
		return p.awaitResume(ctx)
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := wait.For(ctx, time.Until(p.next)); err != nil {
		return err
	}
	if err := p.awaitResume(ctx); err != nil {
		return err
	}
	if time.Since(p.next) > timerSlack {
		p.next = time.Now()
	}
	p.next = p.next.Add(gap)
	return nil
}

// pause holds every request for at least d, and reports whether none was held before.
func (p *pacer) pause(d time.Duration) (began bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	left := time.Until(p.resume)
	if d > left {
		p.resume = time.Now().Add(d)
	}
	return left <= 0
}

func (p *pacer) awaitResume(ctx context.Context) error {
	for {
		p.mu.Lock()
		left := time.Until(p.resume)
		p.mu.Unlock()
		if err := wait.For(ctx, left); err != nil || left <= 0 {
			return err
		}
	}
}
