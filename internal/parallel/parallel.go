// Package parallel runs a loop's turns side by side.
package parallel

import (
	"context"

	"github.com/sourcegraph/conc/pool"
)

// Each calls do with each number below n, at most atOnce at a time, and stops at
// the first error. A panic is raised again in the caller.
func Each(ctx context.Context, n, atOnce int, do func(ctx context.Context, i int) error) error {
	workers := pool.New().WithMaxGoroutines(atOnce).WithContext(ctx).WithCancelOnError().WithFirstError()
	for i := range n {
		workers.Go(func(ctx context.Context) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i)
		})
	}
	return workers.Wait()
}
