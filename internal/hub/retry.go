package hub

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"
)

const (
	maxRetries = 4
	maxWait    = 5 * time.Minute // the Hub's rate-limit window
)

// after is replaced in tests, which do not wait.
var after = time.After

// passingFault is a failure that another attempt may not meet.
type passingFault struct {
	error
	wait      time.Duration // what the server asked for
	advanced  bool          // the attempt got somewhere first
	unreached bool          // the Hub has not answered once, so there is likely no network
}

func (f *passingFault) Unwrap() error { return f.error }

// retry repeats an attempt until it has failed too often without getting anywhere.
func retry(ctx context.Context, retries int, attempt func() error) error {
	for failures := 0; ; failures++ {
		err := attempt()
		fault, passing := errors.AsType[*passingFault](err)
		if !passing {
			return err
		}
		if fault.advanced {
			failures = 0
		}
		if failures >= retries || fault.unreached && failures > 0 || ctx.Err() != nil {
			return err
		}
		select {
		case <-after(max(time.Second/2<<failures, min(fault.wait, maxWait))):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

var rateLimitReset = regexp.MustCompile(`\bt=(\d+)`)

// askedWait returns 0 if the server asked for no wait in seconds.
func askedWait(header http.Header) time.Duration {
	seconds := header.Get("Retry-After")
	if reset := rateLimitReset.FindStringSubmatch(header.Get("RateLimit")); reset != nil {
		seconds = reset[1]
	}
	wait, _ := time.ParseDuration(seconds + "s")
	return wait
}
