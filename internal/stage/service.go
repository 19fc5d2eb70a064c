package stage

import "context"

// Service is a block that stages share, such as llm. It is prepared once,
// opened once before the first stage that uses it opens, and closed when the
// run ends. Its settings and facts are in the key of each of those stages.
type Service interface {
	Preparer
	Opener
}

// Settler is a Service that may leave rows [Pending] in a run.
type Settler interface {
	// Settle gets the replies that the rows of ModeOf(ctx).Stage wait for, and
	// charges them to ctx with [Spend]. It is called when that stage has been
	// through all its shards and some row is pending. The pending shards are then
	// replayed, and so on until no row is: a run waits once for each round.
	//
	// So each call must bring the end nearer. It need not settle every request,
	// but one that has failed for good must give [Passing] or [Reject] at the
	// replay. An error stops the run. Calls for different stages may overlap, with
	// each other and with Row. Progress may be called from any goroutine.
	Settle(ctx context.Context, progress func(done, total int, status string)) error
}

// Remote is a Service that may send rows away, and pay for it.
type Remote interface {
	// Host is where rows go, with the port if one is stated, or empty if they stay
	// in this process. It may be asked before Open.
	Host() string

	// Budget is what has been spent over all runs, and the most that may be. It is
	// asked only of an open block that has a host.
	Budget() (spentUSD, limitUSD float64)
}

// Keyed is a Service that reads a key from the environment.
type Keyed interface {
	// KeyVariable names the variable, or is empty. It may be asked before Prepare.
	KeyVariable() string
}
