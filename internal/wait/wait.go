// Package wait passes time in ways that can be cut short.
package wait

import (
	"context"
	"time"

	"pathfinder/internal/crash"
)

// For sleeps for d, or until ctx is done, and returns ctx's error.
func For(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Every calls do at an interval until stop is called, which waits for a call in progress.
func Every(interval time.Duration, do func()) (stop func()) {
	ticker, stopped := time.NewTicker(interval), make(chan struct{})
	crash.Go(func() {
		for {
			select {
			case <-ticker.C:
				do()
			case <-stopped:
				return
			}
		}
	})
	return func() {
		ticker.Stop()
		stopped <- struct{}{}
	}
}
