// Package hostmem keeps processes that run side by side from planning on the same
// memory. Each plans as if it were alone, so that its result does not depend on the
// others, and then waits until there is room.
//
// The memory is cut into equal shares, each a lock file, so a process that dies frees its own.
package hostmem

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"pathfinder/internal/wait"
)

const (
	shares = 128
	retry  = 250 * time.Millisecond
)

type folderKey struct{}

// Share returns a context whose claims count against all others that are made in dir.
func Share(ctx context.Context, dir string) context.Context {
	return context.WithValue(ctx, folderKey{}, dir)
}

// Claim takes some of total bytes, and calls waiting if that will take a while. It
// takes nothing unless ctx comes from [Share].
func Claim(ctx context.Context, bytes, total int, waiting func()) (release func(), err error) {
	held := map[int]*flock.Flock{}
	free := func() {
		for _, lock := range held {
			_ = lock.Close() // or it ends with the process
		}
	}
	dir, shared := ctx.Value(folderKey{}).(string)
	if !shared || bytes == 0 {
		return free, nil
	}
	defer func() {
		if err != nil {
			free()
		}
	}()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	waiting = sync.OnceFunc(waiting)
	defer time.AfterFunc(2*retry, waiting).Stop()

	// One gathers at a time, or two could each hold half of what the other needs.
	turn := flock.New(filepath.Join(dir, "turn"))
	defer turn.Close()
	if _, err := turn.TryLockContext(ctx, retry); err != nil {
		return nil, err
	}
	for need := min((bytes-1)/max(total/shares, 1)+1, shares); ; {
		for i := range shares {
			lock := flock.New(filepath.Join(dir, strconv.Itoa(i)))
			if locked, err := lock.TryLock(); err != nil {
				return nil, err
			} else if locked {
				held[i] = lock
			}
			if len(held) == need {
				return free, nil
			}
		}
		waiting()
		if err := wait.For(ctx, retry); err != nil {
			return nil, err
		}
	}
}
