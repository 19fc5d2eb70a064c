package llm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/openai/openai-go/v3"

	"pathfinder/internal/stage"
	"pathfinder/internal/wait"
)

// batcher buys replies through the Batch API. A row's request is queued and the
// row is pending; Settle submits its stage's queue and stores the replies; and
// the row is replayed. One that failed is then queued again, with the repairs.
type batcher struct {
	*client
	files      openai.FileService
	batches    openai.BatchService
	firstPoll  time.Duration
	listingLag time.Duration // how long a batch that is being made may take to be listed

	mu       sync.Mutex        // guards spools and setbacks
	spools   map[string]*spool // by stage
	setbacks map[requestKey]setback

	// desk is held to submit or collect, so that two stages never do either twice.
	desk  sync.Mutex
	quota int // the most requests to submit at once, which the endpoint's refusals teach
}

// setback is what became of a request that this run's batches did not answer.
type setback struct {
	tries int
	last  error
}

func newBatcher(c *client) *batcher {
	return &batcher{
		client: c, files: openai.NewFileService(c.options...), batches: openai.NewBatchService(c.options...),
		firstPoll: 50 * time.Millisecond, listingLag: 5 * time.Second,
		spools: map[string]*spool{}, setbacks: map[requestKey]setback{}, quota: math.MaxInt,
	}
}

func (b *batcher) close() (err error) {
	for _, s := range b.spools {
		err = errors.Join(err, s.file.Close())
	}
	return err
}

// enqueue returns the outcome of a row whose request has no stored reply.
func (b *batcher) enqueue(ctx context.Context, r request) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if f, failed := b.setbacks[r.key]; failed {
		if _, passing := errors.AsType[*passingFault](f.last); !passing {
			return f.last
		}
		if f.tries > b.block.MaxRetries {
			return b.giveUp(f.tries, f.last)
		}
	}
	address := stage.ModeOf(ctx).Stage
	s := b.spools[address]
	if s == nil {
		if s, err = newSpool(b.block.env.Store); err != nil {
			return err
		}
		b.spools[address] = s
	}
	if err := s.add(r); err != nil {
		return err
	}
	return &stage.Pending{}
}

func (b *batcher) fail(key requestKey, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setbacks[key] = setback{b.setbacks[key].tries + 1, err}
}

// round is one call of Settle.
type round struct {
	*batcher
	stage    string
	spool    *spool
	unsent   []line
	wave     int             // requests submitted since the last wait
	awaited  map[string]bool // tags
	done     int             // requests in the batches that have ended
	progress func(done, total int, status string)
}

// Settle implements [stage.Settler]. All requests go at once, unless the budget
// or the endpoint's queue has room for only some: then they go in waves.
func (b *Block) Settle(ctx context.Context, progress func(done, total int, status string)) error {
	r := round{batcher: b.client.batcher, stage: stage.ModeOf(ctx).Stage, awaited: map[string]bool{}, progress: progress}
	r.mu.Lock()
	r.spool = r.spools[r.stage]
	delete(r.spools, r.stage)
	r.mu.Unlock()
	if r.spool == nil {
		return nil
	}
	defer r.spool.file.Close()
	for r.unsent = r.spool.lines; len(r.unsent) > 0; {
		if err := r.submitWave(ctx); err != nil {
			return err
		}
		if err := r.await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// submitWave leaves at least one batch to await, unless nothing is left to send.
func (r *round) submitWave(ctx context.Context) error {
	r.desk.Lock()
	defer r.desk.Unlock()
	others, err := r.adopt(ctx)
	if err != nil {
		return err
	}
	for r.wave = 0; len(r.unsent) > 0; {
		n := fit(r.unsent, min(r.block.BatchRequests, r.quota-r.wave), int64(r.block.BatchMegabytes*1e6), r.account.budget-r.account.total())
		if n == 0 {
			break
		}
		r.progress(r.done, len(r.spool.lines), "submitting")
		if err := r.submit(ctx, r.unsent[:n]); err != nil {
			return err
		}
		r.unsent, r.wave = r.unsent[n:], r.wave+n
	}
	switch {
	case len(r.awaited) > 0 || len(r.unsent) == 0:
	case len(others) > 0: // it will give back most of what it has reserved
		r.awaited[others[0]] = true
	default:
		return r.account.exhausted(r.account.total(), r.unsent[0].worst)
	}
	return nil
}

// adopt awaits the stage's earlier batches and any that holds one of its
// requests, and keeps as unsent only what has not been paid for. It returns the
// block's other batches.
func (r *round) adopt(ctx context.Context) (others []string, err error) {
	err = r.store.do("look for submitted batches", func(tx *transaction) {
		r.unsent = slices.DeleteFunc(r.unsent, func(l line) bool {
			if tag := tx.batchOf(l.key); tag != "" {
				r.awaited[tag] = true
				return true
			}
			_, answered := tx.reply(l.key, r.oldest(ctx))
			return answered || !r.block.Batch
		})
		for _, b := range tx.batches(r.block.endpoint()) {
			if r.account.covers(b.account) && b.stage == r.stage {
				r.awaited[b.tag] = true
			} else if r.account.covers(b.account) {
				others = append(others, b.tag)
			}
		}
	})
	return others, err
}

const (
	longestPoll = time.Minute
	// A wait of a day should outlast a short outage.
	maxFailedPolls = 10
)

// await returns when all awaited batches have been collected.
func (r *round) await(ctx context.Context) error {
	for pause, failed := r.firstPoll, 0; ; pause = min(pause*3/2, longestPoll) {
		if err := r.poll(ctx); err == nil {
			failed = 0
		} else if failed++; !errors.Is(err, stage.ErrPassing) {
			return err
		} else if failed == maxFailedPolls {
			return fmt.Errorf("the batches go on, and the next run collects them: %w", err)
		}
		if len(r.awaited) == 0 {
			return nil
		}
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}

// poll collects the awaited batches that have ended.
func (r *round) poll(ctx context.Context) error {
	r.desk.Lock()
	defer r.desk.Unlock()
	var open []batch
	if err := r.store.do("look for submitted batches", func(tx *transaction) { open = tx.batches(r.block.endpoint()) }); err != nil {
		return err
	}
	running, finished := map[string]bool{}, 0
	for _, b := range open {
		if !r.awaited[b.tag] {
			continue
		}
		remote, err := r.check(ctx, b)
		if err != nil {
			return err
		}
		if remote != nil {
			running[b.tag] = true
			finished += int(remote.RequestCounts.Completed + remote.RequestCounts.Failed)
		}
	}
	r.awaited = running
	total := len(r.spool.lines)
	r.progress(min(r.done+finished, total), total, fmt.Sprintf("batches running: %d", len(running)))
	return nil
}
