package llm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/conc"

	"pathfinder/internal/llm/llmtest"
	"pathfinder/internal/stage"
)

type count struct {
	N    int `json:"n"`
	Tags []struct {
		Kind string `json:"kind" enum:"odd,even"`
	} `json:"tags"`
}

var good = llmtest.Reply{Text: `{"n": 7}`}

func failure(status int, detail string) llmtest.Reply {
	return llmtest.Reply{Status: status, Body: `{"error": {` + detail + `}}`}
}

// open starts a run with a store in dir.
func open(t *testing.T, server *llmtest.Server, dir string, change func(*Block)) *Block {
	t.Helper()
	return openIn(t.Context(), t, server, dir, change)
}

func openIn(ctx context.Context, t *testing.T, server *llmtest.Server, dir string, change func(*Block)) *Block {
	t.Helper()
	b := New()
	b.Model, b.BaseURL = "small", server.URL
	if change != nil {
		change(b)
	}
	_, err := b.Prepare(ctx, stage.Env{Address: "llm.test", Store: dir, Logf: t.Logf})
	if err := errors.Join(b.Check(), err, b.Open(ctx)); err != nil {
		t.Fatal(err)
	}
	b.client.batcher.firstPoll, b.client.batcher.listingLag = time.Millisecond, 0
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func ask(ctx context.Context, b *Block, input string) (int, error) {
	return Ask(ctx, b, Prompt{Name: "count", Instructions: "Count.", Input: input, ReplyTokens: 10}, func(c count) (int, error) {
		if c.N <= 0 {
			return 0, errors.New("n must be positive")
		}
		return c.N, nil
	})
}

func mustAsk(t *testing.T, b *Block, input string) {
	t.Helper()
	if n, err := ask(t.Context(), b, input); n != 7 || err != nil {
		t.Fatalf("got %d, %v", n, err)
	}
}

func wantRequests(t *testing.T, server *llmtest.Server, want int) {
	t.Helper()
	if got := len(server.Requests()); got != want {
		t.Errorf("the server had %d requests, want %d", got, want)
	}
}

func outcome(err error) string {
	_, dropped := errors.AsType[*stage.Dropped](err)
	switch {
	case err == nil:
		return "answered"
	case dropped:
		return "rejected: " + err.Error()
	case errors.Is(err, stage.ErrPassing):
		return err.Error()
	}
	return "stopped: " + err.Error()
}

func numbers(n int) (inputs []string) {
	for i := range n {
		inputs = append(inputs, strconv.Itoa(i+1))
	}
	return inputs
}

func numberIn(r llmtest.Request) int {
	n, _ := strconv.Atoi(r.Messages[1].Content)
	return n
}

// echo counts what it is sent.
func echo(_ int, r llmtest.Request) llmtest.Reply {
	return llmtest.Reply{Text: fmt.Sprintf(`{"n": %d}`, numberIn(r))}
}

// worked is what became of some rows.
type worked struct {
	counts           []int
	outcomes         []error
	err              error // that stopped the run
	rounds, requests int
	usd              float64
}

// work does as the runner would: it asks for all rows, and settles and replays while any is pending.
func work(ctx context.Context, b *Block, inputs ...string) (w worked) {
	var meter stage.Meter
	ctx = meter.Attach(ctx)
	defer func() { w.requests, w.usd = meter.Total() }()
	w.counts, w.outcomes = make([]int, len(inputs)), make([]error, len(inputs))
	for ; w.err == nil; w.rounds++ {
		var group conc.WaitGroup
		for i, input := range inputs {
			group.Go(func() { w.counts[i], w.outcomes[i] = ask(ctx, b, input) })
		}
		group.Wait()
		pending := false
		for _, err := range w.outcomes {
			if _, waits := errors.AsType[*stage.Pending](err); waits {
				pending = true
			} else if strings.HasPrefix(outcome(err), "stopped") {
				w.err = err
			}
		}
		if !pending || w.err != nil {
			return w
		}
		w.err = b.Settle(ctx, func(int, int, string) {})
	}
	return w
}

// wantAll checks that echo has counted each of some numbers.
func (w worked) wantAll(t *testing.T) {
	t.Helper()
	for i, n := range w.counts {
		if n != i+1 || w.err != nil {
			t.Fatalf("row %d counts %d (%s); the run: %v", i+1, n, outcome(w.outcomes[i]), w.err)
		}
	}
}

func wantSpent(t *testing.T, b *Block, want float64) {
	t.Helper()
	if spent, _ := b.Budget(); !(math.Abs(spent-want) < 1e-9) {
		t.Errorf("the block has spent $%v, want $%v", spent, want)
	}
}
