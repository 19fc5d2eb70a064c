package runner

import (
	"reflect"
	"slices"
	"time"

	"pathfinder/internal/runner/store"
	"pathfinder/internal/wait"
)

// Heartbeat is how often a stage at work notes its [store.State].
const Heartbeat = 2 * time.Second

// keepState notes how the job stands until the returned function is called, once
// the job is concluded. A note that cannot be written fails nothing.
func (j *job) keepState() (settle func()) {
	if j.planning {
		return func() {}
	}
	before := store.ReadState(j.store.Dir, j.dir())
	shown, _ := j.store.Current(j.dir())
	stop := wait.Every(Heartbeat, func() {
		if j.worked.Load() {
			state := j.unfinished(before)
			state.Heard = time.Now()
			_ = j.store.SetState(j.dir(), state)
		}
	})
	return func() {
		stop()
		state := before
		if j.outcome.Path != "" {
			state = store.State{Effort: j.settleEffort(j.unfinished(before).Effort, shown.Actions)}
		} else if j.worked.Load() || j.outcome.Status == Failed {
			state = j.unfinished(before)
			state.Error = j.outcome.Error
		}
		if !reflect.DeepEqual(state, before) {
			_ = j.store.SetState(j.dir(), state)
		}
	}
}

// unfinished counts this run's work, and that of earlier tries at the same settings.
func (j *job) unfinished(before store.State) store.State {
	state := store.State{Unfinished: true, Key: j.action("state").String(), Progress: j.counter.String()}
	state.Training, _ = j.kept.Load().(string)
	state.Seconds = j.counter.Worked().Seconds()
	state.Requests, state.CostUSD = j.meter.Total()
	for _, p := range j.feed.sofar() {
		if p.Shard != "" {
			state.Shards = append(state.Shards, j.store.Shard(p.Shard, p.Rows))
		}
	}
	if state.Shards != nil { // until then, the columns may be unsettled
		state.Schema = j.columns().Columns()
	}
	if before.Unfinished && before.Key == state.Key {
		state.Effort = state.Plus(before.Effort)
	}
	return state
}

// settleEffort adds fresh work to what the result took before, or else to what
// the folder's last result took, if the new one is built on it.
func (j *job) settleEffort(fresh store.Effort, shown []string) store.Effort {
	actions := j.usedActions()
	earlier, known := j.store.Effort(actions)
	if !known && slices.ContainsFunc(shown, func(key string) bool { _, used := j.actions.Load(key); return used }) {
		earlier, _ = j.store.Effort(shown)
	}
	total := earlier.Plus(fresh)
	if !known || total != earlier {
		_ = j.store.SetEffort(actions, total)
	}
	return total
}
