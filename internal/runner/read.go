package runner

import (
	"cmp"
	"context"
	"runtime"

	"github.com/sourcegraph/conc/stream"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// reading is what a source made.
type reading struct {
	Parts     []part `json:"parts"`
	Consulted string `json:"consulted,omitempty"` // the hash of a [stage.Consulter]'s note
}

// read runs a source. It is one action, yet each shard is passed on as it is cut.
func (j *job) read(ctx context.Context) error {
	key := j.action("read")
	var made reading
	if j.recall(key, &made) && j.intact(made.Parts...) && j.stillSo(ctx, made.Consulted) {
		for _, p := range made.Parts {
			j.emit(p)
		}
		return j.sealRows(ctx)
	}

	if err := j.open(ctx); err != nil {
		return err
	}
	if err := j.readShards(ctx); err != nil {
		return err
	}
	consulted, err := j.putConsulted()
	if err != nil {
		return err
	}
	if err := j.record(key, reading{j.result.Parts, consulted}); err != nil {
		return err
	}
	return j.sealRows(ctx)
}

// readShards encodes and stores shards in parallel, and emits them in order.
func (j *job) readShards(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	bulk := j.store.Bulk()
	shards := stream.New().WithMaxGoroutines(runtime.GOMAXPROCS(0) + maxOpenShards) // some wait for the disk
	err := j.Kind.Read(ctx, j.Value, j.Limit, func(encode func() dataset.Batch, drops []dataset.Drop) error {
		shards.Go(func() stream.Callback {
			p, err := j.putWith(bulk.Put, encode(), drops)
			return func() {
				if err != nil {
					fail(err)
				} else if ctx.Err() == nil {
					j.emit(p)
					j.counter.Advance(p.Rows)
				}
			}
		})
		return ctx.Err()
	})
	shards.Wait()
	return cmp.Or(context.Cause(ctx), err, bulk.Close())
}

func (j *job) putConsulted() (hash string, err error) {
	consulter, ok := j.Value.(stage.Consulter)
	if !ok {
		return "", nil
	}
	note, err := consulter.Consulted()
	if len(note) == 0 {
		return "", err
	}
	return j.putEncoded(note, err)
}

func (j *job) stillSo(ctx context.Context, consulted string) bool {
	if consulted == "" {
		return true
	}
	note, err := dataset.ReadVerified(j.store.Path(consulted), consulted)
	j.outdated = err == nil && !j.Value.(stage.Consulter).StillSo(ctx, note)
	return err == nil && !j.outdated
}
