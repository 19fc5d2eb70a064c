package stage

import (
	"context"
	"sync"
)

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
