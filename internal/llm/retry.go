package llm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"pathfinder/internal/stage"
	"pathfinder/internal/wait"
)

// passingFault is a failure that another try may not meet.
type passingFault struct {
	problem string
	header  http.Header // of the response, if there was one
	limited bool        // by a rate limit, which all requests share
	charged bool        // against the budget
}

func (f *passingFault) Error() string { return f.problem }

const (
	firstWait      = 500 * time.Millisecond
	longestBackoff = 2 * time.Minute
	longestWait    = time.Hour        // whatever the server asks
	notableWait    = 10 * time.Second // the user is told why nothing moves
)

// wait is as long as the server asks, or else doubles with each try, with jitter.
func (f *passingFault) wait(try int) time.Duration {
	delay := min(firstWait<<min(try, 8), longestBackoff).Seconds()
	delay -= rand.Float64() * delay / 2
	if ms, err := strconv.ParseFloat(f.header.Get("Retry-After-Ms"), 64); err == nil {
		delay = ms / 1000
	} else if seconds, err := strconv.ParseFloat(f.header.Get("Retry-After"), 64); err == nil {
		delay = seconds
	} else if date, err := http.ParseTime(f.header.Get("Retry-After")); err == nil {
		delay = time.Until(date).Seconds()
	}
	return time.Duration(min(delay, longestWait.Seconds()) * float64(time.Second))
}

// maxWasted keeps an endpoint that has stopped answering from using up the budget.
const maxWasted = 16

// retry calls try until it meets no passing fault, or the retries are used up.
func (c *client) retry(ctx context.Context, try func() error) error {
	answers := c.answers.Load()
	for failures := 0; ; failures++ {
		err := try()
		fault, ok := errors.AsType[*passingFault](err)
		if !ok {
			return err
		}
		// To lose the race for a rate limit that others are winning is no failure.
		if now := c.answers.Load(); fault.limited && now != answers && failures > 0 {
			answers = now
			failures--
		}
		delay := fault.wait(failures)
		if fault.limited {
			if c.pacer.pause(delay) && delay >= notableWait {
				c.block.env.Logf("%s: rate limited, pausing for %s (%s)", c.account.name, delay.Round(time.Second), fault)
			}
			delay += rand.N(max(delay, 0)/8 + 1) // so that those who were refused do not return as one
		}
		if failures >= c.block.MaxRetries {
			if fault.charged && c.wasted.Add(1) >= maxWasted {
				return c.stop(fmt.Errorf("%s has left %d rows in succession unanswered, and each try counts against the budget (%w). Check base_url and timeout, and run again",
					c.block.endpoint(), maxWasted, fault))
			}
			return c.giveUp(failures+1, fault)
		}
		if err := wait.For(ctx, delay); err != nil {
			return err
		}
	}
}

func (c *client) giveUp(tries int, last error) error {
	err := fmt.Errorf("no reply from %s in %d tries: %w", c.block.endpoint(), tries, last)
	if !c.reached.Load() { // or every row would wait out its retries on a wrong address
		return c.stop(fmt.Errorf("%w. Check base_url, and that the server is running", err))
	}
	return stage.Passing(err)
}

// call makes a request that costs nothing, with retries.
func (c *client) call(ctx context.Context, try func() error) error {
	return c.retry(ctx, func() error {
		if err := c.pacer.awaitResume(ctx); err != nil {
			return err
		}
		if err := try(); err != nil {
			return c.classify(ctx, err)
		}
		c.reached.Store(true)
		return nil
	})
}
