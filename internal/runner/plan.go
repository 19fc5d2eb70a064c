package runner

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"pathfinder/internal/config"
	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// WouldRun is the status, in a plan, of a stage that is not cached.
const WouldRun Status = "run"

// errUnknown ends a stage whose output a plan cannot know. It is no failure.
var errUnknown = errors.New("only a run can tell")

// Plan is what a run would do.
type Plan struct {
	Stages   []Step     `json:"stages"`
	Bill                // of all the stages
	Hosts    []string   `json:"hosts"` // all that rows would go to
	Teachers []Exposure `json:"teachers"`
}

// Step is what a run would do in one stage.
type Step struct {
	Address string `json:"address"`
	Status  Status `json:"status"`
	Reason  string `json:"reason,omitempty"` // why it would run
	Rows    int    `json:"rows"`             // about how many it would work on
	Bill
}

// Exposure is what a run would send through one service.
type Exposure struct {
	Address   string  `json:"address"`
	Host      string  `json:"host"`
	CostUSD   float64 `json:"cost_usd"`
	SpentUSD  float64 `json:"spent_usd"` // before, over all runs
	BudgetUSD float64 `json:"budget_usd"`
}

// Bill is an estimate, rounded.
type Bill struct {
	Requests     int64   `json:"requests"`
	InputTokens  int64   `json:"input_tokens"`
	OutputTokens int64   `json:"output_tokens"`
	CostUSD      float64 `json:"cost_usd"`
}

func billOf(e stage.Estimate) Bill {
	whole := func(mean float64) int64 { return int64(math.Round(mean)) }
	return Bill{whole(e.Requests), whole(e.InputTokens), whole(e.OutputTokens), e.USD}
}

func (b Bill) plus(o Bill) Bill {
	return Bill{b.Requests + o.Requests, b.InputTokens + o.InputTokens, b.OutputTokens + o.OutputTokens, b.CostUSD + o.CostUSD}
}

// Foresee says what [Run] would do. It sends nothing, opens no compute-heavy
// stage, stores no result and leaves Out alone.
func Foresee(ctx context.Context, pipeline config.Pipeline, options Options) (Plan, error) {
	r := newRun(pipeline, options)
	r.planning = true
	if err := r.execute(ctx); err != nil {
		return Plan{}, err
	}
	plan := Plan{Hosts: []string{}, Teachers: []Exposure{}}
	for _, j := range r.stages {
		plan.Stages, plan.Bill = append(plan.Stages, j.step), plan.plus(j.step.Bill)
	}
	for _, service := range r.services {
		exposure, used := service.exposure, false
		for _, j := range r.stages {
			if j.step.Requests > 0 && slices.Contains(j.Needs(), service.Block) {
				exposure.CostUSD, used = exposure.CostUSD+j.step.CostUSD, true
			}
		}
		if used && exposure.Host != "" {
			plan.Teachers, plan.Hosts = append(plan.Teachers, exposure), append(plan.Hosts, exposure.Host)
		}
	}
	slices.Sort(plan.Hosts)
	plan.Hosts = slices.Compact(plan.Hosts)
	return plan, nil
}

// forecast adds up what a stage has yet to do.
type forecast struct {
	mu       sync.Mutex // guards both
	rows     int
	estimate stage.Estimate
}

func (f *forecast) add(rows int, e stage.Estimate) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rows, f.estimate = f.rows+rows, f.estimate.Plus(e)
}

// concludeStep settles the job's step, given the error that it ended with.
func (j *job) concludeStep(err error) {
	j.step = Step{Address: j.Address(), Status: Cached}
	if err == nil && !j.worked.Load() {
		return
	}
	j.step.Status, j.step.Reason = WouldRun, j.why()
	j.step.Rows, j.step.Bill = j.forecast.rows, billOf(j.forecast.estimate)
	switch j.Kind.Role {
	case stage.Reads:
		j.step.Rows = total(j.result.Parts).Rows
	case stage.Trains:
		j.step.Rows = j.expectedRows()
	}
}

// host is where a service would send rows, if anywhere.
func (j *job) host() string {
	if remote, ok := j.Value.(stage.Remote); ok {
		return remote.Host()
	}
	return ""
}

// noteBudget asks a service that has just been opened.
func (j *job) noteBudget() {
	if j.host() != "" {
		spent, limit := j.Value.(stage.Remote).Budget()
		j.exposure = Exposure{Address: j.Address(), Host: j.host(), SpentUSD: spent, BudgetUSD: limit}
	}
}

// rehearsed reports whether a plan does the block's work. It reads sources, and
// maps the rows on which a bill depends.
func (j *job) rehearsed() bool {
	switch j.Kind.Role {
	case stage.Serves, stage.Reads:
		return true
	case stage.Maps:
		return !j.blind && j.leadsToBill()
	default:
		return false
	}
}

func (j *job) leadsToBill() bool {
	return slices.ContainsFunc(j.Services, func(s config.Service) bool { return j.jobs[s.Block].host() != "" }) ||
		slices.ContainsFunc(j.stages, func(next *job) bool { return slices.Contains(next.Inputs, j.Block) && next.leadsToBill() })
}

// draft passes on an input's rows as if they had been through this stage.
func (j *job) draft(input part) part {
	return part{Shard: input.Shard, Rows: input.Rows, draftOf: j.Schema}
}

// draftWithout is the draft of a shard, less the rows at the given positions.
func (j *job) draftWithout(w *shardWork, positions []int) (part, error) {
	if len(positions) == 0 {
		return j.draft(w.input), nil
	}
	rows, err := dataset.Without(w.rows, positions)
	if err != nil {
		return part{}, err
	}
	p, err := j.put(rows, nil)
	return j.draft(p), err
}

// foreseen stands in for a task's Row on a draft: every row stays pending.
func foreseen(task stage.Task) func(context.Context, int) error {
	return func(ctx context.Context, i int) error {
		var pending stage.Pending
		if task.Forecast != nil {
			pending.Estimate = task.Forecast(ctx, i)
		}
		return &pending
	}
}
