package source

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	garbageBytes = 64 << 20 // between collections
	minGCPercent = 25       // for when another stage holds much
)

var usualGCPercent = sync.OnceValue(func() int {
	percent := debug.SetGCPercent(100) // there is no other way to ask
	debug.SetGCPercent(percent)
	return percent
})

// steadyGarbage has the collector wait for a fixed amount of garbage. A long reading
// makes much and keeps little, so by default the collector would run too often at
// the start, and later double what is remembered of each row.
func steadyGarbage() (stop func()) {
	usual, done := usualGCPercent(), make(chan struct{})
	var pacer sync.WaitGroup
	pacer.Go(func() {
		defer debug.SetGCPercent(usual)
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		for {
			select {
			case <-done:
				return
			case <-time.After(25 * time.Millisecond):
			}
			metrics.Read(live)
			// The floor keeps a small heap that grows between two looks from overshooting.
			debug.SetGCPercent(max(100*garbageBytes/int(max(live[0].Value.Uint64(), garbageBytes/3)), minGCPercent))
		}
	})
	return func() { close(done); pacer.Wait() }
}
