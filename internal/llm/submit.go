package llm

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/openai/openai-go/v3"

	"pathfinder/internal/stage"
	"pathfinder/internal/wait"
)

// tagField is the key of our tag in a batch's metadata.
const tagField = "pathfinder_tag"

// submit makes one batch. Its tag, its requests and its worst case are on disk
// before the endpoint hears of it, so that after a crash it is found, not repeated.
func (r *round) submit(ctx context.Context, lines []line) error {
	var input *openai.FileObject
	err := r.call(ctx, func() (err error) {
		file := openai.File(r.spool.read(lines), "requests.jsonl", "application/jsonl")
		input, err = r.files.New(ctx, openai.FileNewParams{File: file, Purpose: openai.FilePurposeBatch})
		return present(input, err)
	})
	if err != nil {
		return err
	}

	tickets := make([]ticket, len(lines))
	for i, l := range lines {
		tickets[i] = l.ticket
	}
	b := batch{
		tag: rand.Text(), created: time.Now().Unix(), price: r.price,
		endpoint: r.block.endpoint(), account: r.account.name, stage: r.stage, model: r.block.Model,
	}
	if err := r.commit("record a batch", func(tx *transaction) { tx.putBatch(b, tickets) }); err != nil {
		return err
	}
	r.account.add(worstOf(tickets))
	if err := r.store.flush(); err != nil {
		return err
	}
	id, err := r.create(ctx, b, input.ID)
	if err != nil {
		return err
	}
	stage.Spend(ctx, len(lines), 0)
	r.awaited[b.tag] = true
	r.block.env.Logf("%s: submitted batch %s, of %d requests. If you stop now, the next run collects it", r.stage, r.redact(id), len(lines))
	return r.commit("record a batch", func(tx *transaction) { tx.nameBatch(b.tag, id) })
}

// create looks for the batch before it tries again, as a try that seemed to fail may not have.
func (r *round) create(ctx context.Context, b batch, inputFile string) (id string, err error) {
	tried, refused := false, false
	err = r.call(ctx, func() (err error) {
		if tried && !refused {
			for _, lag := range []time.Duration{0, r.listingLag} {
				_ = wait.For(ctx, lag) // find sees an interrupt
				if id, err = r.find(ctx, b); id != "" || err != nil {
					return err
				}
			}
		}
		tried = true
		made, err := r.batches.New(ctx, openai.BatchNewParams{
			InputFileID: inputFile, Endpoint: batchEndpoint, CompletionWindow: openai.BatchNewParamsCompletionWindow24h,
			Metadata: map[string]string{tagField: b.tag},
		})
		if err = present(made, err); err == nil {
			id = made.ID
		}
		d, answered := errors.AsType[*declined](err)
		refused = answered && d.status < http.StatusInternalServerError && d.status != http.StatusRequestTimeout
		return err
	})
	if refused { // otherwise the next run finds out whether it exists
		err = errors.Join(err, r.closeBatch(ctx, b, 0))
	}
	return id, err
}

// clockSkew is how far the endpoint's clock may be behind ours.
const clockSkew = 24 * time.Hour

// find returns the id of a batch by its tag, or "" if it was never made.
func (r *round) find(ctx context.Context, b batch) (string, error) {
	newestFirst := r.batches.ListAutoPaging(ctx, openai.BatchListParams{Limit: openai.Int(100)})
	for newestFirst.Next() {
		remote := newestFirst.Current()
		if remote.Metadata[tagField] == b.tag {
			return remote.ID, nil
		}
		if remote.CreatedAt > 0 && remote.CreatedAt < b.created-int64(clockSkew.Seconds()) {
			break
		}
	}
	return "", newestFirst.Err()
}

// present turns a response of null, which the SDK lets pass, into an error.
func present[T any](response *T, err error) error {
	if err == nil && response == nil {
		return errors.New("the response is empty")
	}
	return err
}
