package share

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const progressEvery = 5 * time.Second

// metered is a place that says now and then how much it has been sent.
type metered struct {
	place
	bytes *counter
}

func (m metered) put(ctx context.Context, name string, content io.Reader) error {
	return m.place.put(ctx, name, io.TeeReader(content, m.bytes))
}

func meter(p place, logf func(string, ...any)) place {
	return metered{p, &counter{logf: logf, told: time.Now()}}
}

type counter struct {
	logf  func(string, ...any)
	mu    sync.Mutex // guards the rest
	total uint64
	told  time.Time
}

func (c *counter) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.total += uint64(len(p)); time.Since(c.told) > progressEvery {
		c.told = time.Now()
		c.logf("%s so far.", humanize.Bytes(c.total))
	}
	return len(p), nil
}
