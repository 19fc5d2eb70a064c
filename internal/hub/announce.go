package hub

import (
	"context"
	"time"
)

// ModelAt is [Model] for a run that has put the model's commit in a cache key.
// It returns the folder, and tells logf how a large download is going.
func ModelAt(ctx context.Context, id, commit string, logf func(format string, args ...any)) (dir string, err error) {
	r, err := openRepo(models, id)
	if err != nil {
		return "", err
	}
	var told time.Time
	r.progress = func(file string, done, total int64) {
		if total > 1e7 && time.Since(told) > 5*time.Second {
			told = time.Now()
			logf("downloading %s of %s: %d of %d MB", file, id, done/1e6, total/1e6)
		}
	}
	if err := r.update(ctx, commit); err != nil {
		return "", r.failure(id, err)
	}
	return r.cache.snapshot(commit), nil
}
