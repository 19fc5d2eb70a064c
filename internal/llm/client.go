package llm

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/openai/openai-go/v3/option"
	"golang.org/x/sync/semaphore"

	"pathfinder/internal/stage"
)

// client is an open block.
type client struct {
	block   *Block
	key     string
	price   Price // of this block's requests: half the list price in a batch
	opened  int64 // Unix nanoseconds
	http    *http.Client
	options []option.RequestOption // for each of the SDK's services
	store   *database
	account *account
	pacer   *pacer
	slots   *semaphore.Weighted
	grace   time.Duration // for requests in flight when the run stops
	batcher *batcher
	planner *planner // only in a plan

	hasPulled bool  // the store holds another team's replies
	keyless   error // why nothing can be bought, if the key is missing

	inherited bool                  // an earlier run has left batches at the endpoint
	answers   atomic.Int64          // replies bought in this run
	wasted    atomic.Int64          // rows charged for and given up since the last reply
	reached   atomic.Bool           // some request of this run has got through
	stopped   atomic.Pointer[error] // once set, nothing more is sent
}

func newClient(ctx context.Context, b *Block, key string, store *database) (*client, error) {
	c := &client{
		block: b, key: key, store: store, opened: time.Now().UnixNano(), grace: time.Second,
		pacer: newPacer(b.RequestsPerMinute, b.TokensPerMinute), slots: semaphore.NewWeighted(int64(b.Concurrency)),
	}
	if c.price, _ = b.price(); b.Batch {
		c.price = Price{c.price.Input / 2, c.price.Output / 2}
	}
	c.connect()
	c.batcher = newBatcher(c)
	return c, store.do("read past spending", func(tx *transaction) {
		c.account = openAccount(tx, b)
		c.hasPulled = tx.one("SELECT 1 FROM pulled LIMIT 1", nil, new(int))
		c.inherited = len(tx.batches(b.endpoint())) > 0
		if stage.ModeOf(ctx).Planning {
			c.planner, tx.readOnly = &planner{client: c, past: tx.history(b.Model)}, true
		} else {
			tx.noteUse(c.account.name, b.endpoint(), b.Model)
		}
	})
}

// connect does without openai.NewClient, which takes a key, an address and
// headers from the environment.
func (c *client) connect() {
	b := c.block
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = b.Concurrency, b.Concurrency
	if isPrivate(b.hostname()) { // HTTP_PROXY would read the key and the data
		transport.Proxy = nil
	}
	c.http = &http.Client{
		Transport: transport,
		Timeout:   time.Duration(b.Timeout * float64(time.Second)),
		// A redirect would take the data to a place that the pipeline does not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	c.options = []option.RequestOption{
		option.WithBaseURL(b.endpoint() + "/"), option.WithHTTPClient(c.http), option.WithMaxRetries(0), option.WithMiddleware(readDeclined, markUnsent),
	}
	switch {
	case c.key == "":
	case b.APIKeyHeader == "api-key":
		c.options = append(c.options, option.WithHeader("Api-Key", c.key))
	default:
		c.options = append(c.options, option.WithAPIKey(c.key))
	}
}

func (c *client) close() error {
	c.http.CloseIdleConnections()
	return errors.Join(c.batcher.close(), c.store.close())
}

// complete returns the reply to a request, from the store if it is there. In a
// plan or a batch a miss is pending; replyTokens is for the plan's estimate.
func (c *client) complete(ctx context.Context, r request, replyTokens int) (reply, error) {
	body := sha256.Sum256(r.body)
	stage.Cite(ctx, citation(r.key, body))
	if c.planner == nil && !c.block.Batch && !c.inherited && !c.hasPulled {
		return c.buyOnce(ctx, r)
	}
	var stored reply
	var found, submitted bool
	err := c.store.do("read a stored reply", func(tx *transaction) {
		if stored, found = tx.reply(r.key, c.oldest(ctx)); !found && c.hasPulled && !stage.ModeOf(ctx).Refresh {
			stored, found = tx.pulledReply(body[:])
		}
		submitted = !found && c.inherited && tx.batchOf(r.key) != ""
	})
	switch {
	case found || err != nil:
		return stored, err
	case c.keyless != nil: // the run has started only for what was pulled
		return reply{}, c.keyless
	case c.planner != nil && submitted:
		return reply{}, &stage.Pending{}
	case c.planner != nil:
		return reply{}, &stage.Pending{Estimate: c.planner.estimate(r.ticket, replyTokens)}
	case c.block.Batch || submitted: // what is paid for is awaited, even if batch has been switched off since
		if r, err = c.withPixels(r); err != nil {
			return reply{}, err
		}
		return reply{}, c.batcher.enqueue(ctx, r)
	}
	return c.buyOnce(ctx, r)
}

// oldest is when the oldest reply that may be used was stored.
func (c *client) oldest(ctx context.Context) int64 {
	if stage.ModeOf(ctx).Refresh {
		return c.opened
	}
	return 0
}

func (c *client) stop(err error) error {
	c.stopped.CompareAndSwap(nil, &err)
	return err
}

func (c *client) halted(ctx context.Context) error {
	if err := c.stopped.Load(); err != nil {
		return *err
	}
	return ctx.Err()
}

// minKey is the length of the shortest secret. Local servers are given "none"
// or "x", and masking those would garble replies.
const minKey = 8

// redact hides the key in what a server says, since some repeat it.
func (c *client) redact(text string) string {
	if len(c.key) < minKey {
		return text
	}
	return strings.ReplaceAll(text, c.key, "[key]")
}
