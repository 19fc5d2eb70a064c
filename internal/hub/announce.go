package hub

import (
	"context"
	"fmt"
	"time"
)

// ModelAt is [Model] for a run that has put the model's commit in a cache key.
// It returns the folder, and tells logf how a large download is going.
func ModelAt(ctx context.Context, id, commit string, logf func(format string, args ...any)) (dir string, err error) {
	var told time.Time
	snapshot, err := Model(ctx, id, func(file string, done, total int64) {
		if total > 1e7 && time.Since(told) > 5*time.Second {
			told = time.Now()
			logf("downloading %s of %s: %d of %d MB", file, id, done/1e6, total/1e6)
		}
	})
	if err == nil && snapshot.Commit != commit {
		err = fmt.Errorf("%s changed on the Hub during the run: run again, or pin it as %[1]s@%s", id, commit)
	}
	return snapshot.Dir, err
}
