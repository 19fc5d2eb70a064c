package runner

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Status is how a stage ended.
type Status string

// The statuses. A stage is skipped if another's fault kept it from finishing.
const (
	Ran     Status = "ran"
	Cached  Status = "cached"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Interrupted is the Error of a stage that failed only because it was told to stop.
const Interrupted = "interrupted"

// Report says what a run did.
type Report struct {
	Stages []Outcome
	out    string
}

// After returns the report of a second try at a pipeline, with the first's work added.
func (r Report) After(first Report) Report {
	for i, before := range first.Stages[:min(len(first.Stages), len(r.Stages))] {
		o := &r.Stages[i]
		o.Requests, o.CostUSD, o.Seconds = o.Requests+before.Requests, o.CostUSD+before.CostUSD, o.Seconds+before.Seconds
		if o.Status == Cached && before.Status == Ran {
			o.Status = Ran
		}
	}
	return r
}

// Outcome is what became of one stage.
type Outcome struct {
	Address  string  `json:"address"`
	Status   Status  `json:"status"`
	Rows     int     `json:"rows"`
	Filtered int     `json:"filtered"`
	Rejected int     `json:"rejected"`
	Requests int     `json:"requests"` // really sent, in this run
	CostUSD  float64 `json:"cost_usd"`
	Seconds  float64 `json:"seconds"` // of work, not of waiting for other stages
	Path     string  `json:"path"`    // empty unless it ran or was cached
	Error    string  `json:"error,omitempty"`

	table [][]string
}

// report returns the job's outcome, also if the run has ended without it.
func (j *job) report() Outcome {
	o := Outcome{Address: j.Address(), Status: Skipped}
	select {
	case <-j.done:
		o = j.outcome
	default:
		if j.worked.Load() {
			o.Status, o.Error = Failed, Interrupted
		}
	}
	o.Requests, o.CostUSD = j.meter.Total()
	return o
}

// conclude settles the job's outcome, given the error that it ended with.
func (j *job) conclude(ctx context.Context, err error) {
	o, sum := &j.outcome, total(j.result.Parts)
	o.Rows, o.Filtered, o.Rejected = sum.Rows, sum.Filtered, sum.Rejected
	o.Seconds = j.counter.Worked().Round(time.Millisecond).Seconds()
	cause, faulted := errors.AsType[*fault](context.Cause(ctx))
	switch {
	case faulted && cause.job == j:
		j.fail(cause.error)
	case errors.Is(err, errUnfinished):
		j.fail(err)
	case j.planning:
		if ctx.Err() == nil {
			j.concludeStep(err)
		}
		return
	case err != nil && j.worked.Load() && !faulted && ctx.Err() != nil:
		o.Status, o.Error = Failed, Interrupted
	case err != nil:
		return
	case j.worked.Load():
		o.Status, o.Path = Ran, j.dir()
	default:
		o.Status, o.Path = Cached, j.dir()
	}
	if o.Path != "" && j.result.Summary != nil {
		o.table = j.result.Summary.Table
	}
	j.display.Printf(j.Address(), "%s", o.sentence())
	if o.Status == Ran {
		j.showFirstRejection()
	}
}

func (j *job) fail(err error) {
	j.outcome.Status, j.outcome.Error = Failed, err.Error()
	j.failure = fmt.Errorf("%s: %w", j.Address(), err)
}

func (j *job) showFirstRejection() {
	for _, p := range j.result.Parts {
		if p.Rejected == 0 {
			continue
		}
		drops, _ := j.loadDrops(p) // they have just been published
		for _, d := range drops {
			if !d.Filtered {
				j.display.Printf(j.Address(), "first rejected: %s", d)
				return
			}
		}
	}
}
