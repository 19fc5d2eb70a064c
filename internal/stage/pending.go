package stage

import "context"

// Estimate is what some work is expected to take, repairs included. The counts
// are means, so they need not be whole.
type Estimate struct {
	Requests     float64
	InputTokens  float64
	OutputTokens float64
	USD          float64
}

// Plus returns the sum of two estimates.
func (e Estimate) Plus(o Estimate) Estimate {
	return Estimate{e.Requests + o.Requests, e.InputTokens + o.InputTokens, e.OutputTokens + o.OutputTokens, e.USD + o.USD}
}

// Pending is the outcome of a row that needs a reply which is not there yet. It
// is found through any wrapping. The row's shard is not committed: a run replays
// all of that shard's rows after [Settler.Settle], and a plan adds up the
// estimates and hands the row on to each later [Forecaster].
type Pending struct {
	Estimate Estimate // of all that this stage has yet to buy for the row; only a plan reads it
}

func (*Pending) Error() string { return "the row waits for a reply" }

// Forecaster is a Mapper that can estimate a row which it cannot yet see whole.
type Forecaster[In any] interface {
	// Forecast is called only in a plan, after Open, for a row that is pending in
	// an earlier stage. The columns of that stage and of those after it are zero,
	// or hold what they would have replaced.
	Forecast(ctx context.Context, row In) Estimate
}
