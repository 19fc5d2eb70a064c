package slurm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"pathfinder/internal/executor"
	"pathfinder/internal/wait"
)

// One squeue serves all of a run's stages. It comes the more seldom the longer it is
// since the last submission.
var (
	fastestPoll = 5 * time.Second
	slowestPoll = time.Minute
)

// listing is the last answer of squeue.
type listing struct {
	mu        sync.Mutex // guards all below, and is held during a call
	arrays    map[string]map[int]executor.State
	at, tried time.Time // when the call that gave arrays began, and when the last one did
	submitted time.Time
}

// hurry notes a submission.
func (l *listing) hurry() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.submitted = time.Now()
}

// next waits for a listing that is yet to be made, however often squeue fails.
func (l *listing) next(ctx context.Context) (map[string]map[int]executor.State, error) {
	for since := time.Now(); ; {
		l.mu.Lock()
		_ = l.refresh(ctx)
		arrays, fresh := l.arrays, !l.at.Before(since)
		l.mu.Unlock()
		if fresh {
			return arrays, nil
		}
		if err := wait.For(ctx, fastestPoll/5); err != nil {
			return nil, err
		}
	}
}

// anyLive reports whether a job of pf's, from whichever run, will make room when it ends.
func anyLive(arrays map[string]map[int]executor.State) bool {
	for name, states := range arrays {
		if strings.HasPrefix(name, executor.NamePrefix) && slices.ContainsFunc(slices.Collect(maps.Values(states)), executor.State.Live) {
			return true
		}
	}
	return false
}

// States implements [executor.Queue].
func (q *Queue) States(ctx context.Context, name string, since time.Time) (map[int]executor.State, error) {
	l := &q.listing
	l.mu.Lock()
	defer l.mu.Unlock()
	if since.After(l.submitted) { // an adopted job is as new to this run
		l.submitted = since
	}
	if err := l.refresh(ctx); err != nil || l.at.Before(since) {
		return nil, err
	}
	if states, listed := l.arrays[name]; listed {
		return states, nil
	}
	return map[int]executor.State{}, nil
}

func (l *listing) refresh(ctx context.Context) error {
	if time.Since(l.tried) < min(max(time.Since(l.submitted)/20, fastestPoll), slowestPoll) {
		return nil
	}
	began := time.Now()
	text, err := call(ctx, "squeue", "--me", "--all", "--array", "--states=all", "--noheader", "--format=%K|%T|%j|%r")
	if l.tried = time.Now(); err == nil {
		l.arrays, l.at = parse(text), began
	}
	return err
}

func parse(text string) map[string]map[int]executor.State {
	arrays := map[string]map[int]executor.State{}
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 4)
		if len(fields) < 4 {
			continue
		}
		index, _ := strconv.Atoi(fields[0]) // N/A for a job that is no array
		if arrays[fields[2]] == nil {
			arrays[fields[2]] = map[int]executor.State{}
		}
		if !arrays[fields[2]][index].Live() { // a controller that was slow to answer may have taken a job twice
			arrays[fields[2]][index] = stateOf(fields[1], fields[3])
		}
	}
	return arrays
}

// endings are the states in squeue(1) that a job does not leave. Any other is taken
// for a live one, so that a state of a later Slurm never has a job submitted twice.
var endings = map[string]executor.Phase{
	"COMPLETED": executor.Exited, "TIMEOUT": executor.TimedOut, "PREEMPTED": executor.Preempted, "CANCELLED": executor.Cancelled,
	"FAILED": executor.Failed, "NODE_FAIL": executor.Failed, "BOOT_FAIL": executor.Failed, "OUT_OF_MEMORY": executor.Failed, "DEADLINE": executor.Failed,
}

func stateOf(state, reason string) executor.State {
	if phase, ended := endings[state]; ended {
		return executor.State{Phase: phase, Words: state}
	}
	if state == "RUNNING" || state == "COMPLETING" {
		return executor.State{Phase: executor.Running, Words: state}
	}
	if reason == "None" { // the scheduler has yet to look at it
		return executor.State{Phase: executor.Waiting}
	}
	return executor.State{Phase: executor.Waiting, Words: fmt.Sprintf("its job is %s (%s)", state, reason)}
}
