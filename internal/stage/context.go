package stage

import (
	"context"
	"sync"
)

// A context carries three things through a stage to its services, so that no stage has
// to pass them on: the mode of the run, what is spent, and which replies are used.

// Mode is how the runner wants a stage's work done. It travels in the context of
// Prepare, Open, Row, Forecast and Settle, so it reaches the services too.
type Mode struct {
	// Stage is the address of the stage that is at work. A service that several
	// stages share tells their rows apart by it.
	Stage string

	// Planning forbids sending data, spending and downloading, and no key is
	// needed. A row that stored replies cannot finish is [Pending].
	Planning bool

	// Refresh sets aside the replies that earlier runs stored. One that this run
	// has bought stands, since a shard may be replayed.
	Refresh bool
}

type modeKey struct{}

// Attach returns a context in which [ModeOf] finds m.
func (m Mode) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, modeKey{}, m)
}

// ModeOf returns the mode of a context: the zero Mode outside a run.
func ModeOf(ctx context.Context) Mode {
	m, _ := ctx.Value(modeKey{}).(Mode)
	return m
}

// Meter counts what a stage spends in one run.
type Meter struct {
	mu       sync.Mutex // guards both totals
	requests int
	usd      float64
}

type meterKey struct{}

// Attach returns a context whose calls of [Spend] are counted by m.
func (m *Meter) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

// Total is what has been spent so far.
func (m *Meter) Total() (requests int, usd float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests, m.usd
}

// Spend charges requests that were really sent, and their cost, to the stage
// that was given ctx. A stored reply is not a request.
func Spend(ctx context.Context, requests int, usd float64) {
	m, ok := ctx.Value(meterKey{}).(*Meter)
	if !ok {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests += requests
	m.usd += usd
}

// Receipt names the stored replies that went into one row, so that they can be
// shared along with it, and no others.
type Receipt struct {
	ID      string   `json:"id"`
	Replies []string `json:"replies"` // as their service names them

	mu sync.Mutex // guards Replies
}

type receiptKey struct{}

// Attach returns a context whose calls of [Cite] are noted in r.
func (r *Receipt) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, receiptKey{}, r)
}

// Cite notes that the row which was given ctx uses a reply, bought or stored.
func Cite(ctx context.Context, reply string) {
	r, ok := ctx.Value(receiptKey{}).(*Receipt)
	if !ok {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Replies = append(r.Replies, reply)
}
