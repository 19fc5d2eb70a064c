package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"pathfinder/internal/executor"
	"pathfinder/internal/runner/store"
)

// Collect deletes from the store in dir what no current result needs. It refuses
// while a plan, or a job on the cluster, which may be nil, is using the store.
func Collect(ctx context.Context, dir string, cluster executor.Queue, options store.Sweep) (_ store.Swept, err error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return store.Swept{}, fmt.Errorf("there is no store at %s: name one with --store", dir)
	}
	s, err := store.Open(dir)
	if err != nil {
		return store.Swept{}, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.ExcludePlans(); err != nil {
		return store.Swept{}, err
	}
	if options.Spare, err = executor.Sweep(ctx, s.Dir, cluster, options.DryRun, options.Checkpoints); err != nil {
		return store.Swept{}, err
	}
	return s.Sweep(options, func(record []byte) string {
		var model trained
		if json.Unmarshal(record, &model) != nil || len(model.Files) == 0 {
			return ""
		}
		return s.ModelDir(model.Files)
	})
}
