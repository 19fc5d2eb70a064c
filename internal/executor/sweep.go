package executor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"
)

// Sweep deletes what jobs have left in a locked store, and returns the outputs that no run
// has taken yet, unless those are to go too. It fails if a job may be using the store.
func Sweep(ctx context.Context, store string, cluster Queue, dryRun, outputsToo bool) (spared []json.RawMessage, _ error) {
	folders, err := readFolders(store)
	if err != nil {
		return nil, err
	}
	if err := checkIdle(ctx, folders, cluster); err != nil {
		return nil, err
	}
	doomed := []string{logsDir(store), programsDir(store)}
	for _, f := range folders {
		before := len(spared)
		for i := 0; i < len(f.Tasks) && !outputsToo; i++ {
			spared = slices.AppendSeq(spared, maps.Values(f.readNote(i).Outputs))
		}
		if len(spared) == before {
			doomed = append(doomed, f.dir)
		}
	}
	for i := 0; i < len(doomed) && !dryRun; i++ {
		err = errors.Join(err, os.RemoveAll(doomed[i]))
	}
	return spared, err
}

func checkIdle(ctx context.Context, folders []*folder, cluster Queue) error {
	for _, f := range folders {
		if err := f.awaitSubmission(); err != nil {
			return err
		}
	}
	start := time.Now()
	for _, f := range folders {
		var states map[int]State
		for f.queueAmong(cluster) != nil && states == nil {
			var err error
			if states, err = cluster.States(ctx, f.name(), start); err == nil && states == nil {
				err = pause(ctx, start)
			}
			if err != nil {
				return fmt.Errorf("the job %s may be using the store, and %w; if it is over, delete %s", f.name(), err, f.dir)
			}
		}
		if slices.ContainsFunc(slices.Collect(maps.Values(states)), State.Live) {
			return fmt.Errorf("the job %s is using the store: wait for it, or cancel it", f.name())
		}
	}
	return nil
}
