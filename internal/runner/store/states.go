package store

import (
	"path/filepath"
	"time"

	"pathfinder/internal/dataset"
)

// Effort is what some work took.
type Effort struct {
	Seconds  float64 `json:"seconds"`
	Requests int     `json:"requests"`
	CostUSD  float64 `json:"cost_usd"`
}

// Plus adds two efforts.
func (e Effort) Plus(o Effort) Effort {
	return Effort{e.Seconds + o.Seconds, e.Requests + o.Requests, e.CostUSD + o.CostUSD}
}

// State is how the work on a folder's result stands.
type State struct {
	Effort // of the result, over all the runs that made it; if Unfinished, of the work so far

	Unfinished bool      `json:"unfinished,omitempty"`
	Key        string    `json:"key,omitempty"`      // names the settings of the unfinished work
	Progress   string    `json:"progress,omitempty"` // in words
	Training   string    `json:"training,omitempty"` // the name of its folder under training/
	Error      string    `json:"error,omitempty"`
	Heard      time.Time `json:"heard,omitzero"` // when the work was last seen under way; zero once it has stopped

	// The rows so far. A shard's name is its path within the store.
	Schema []dataset.Column `json:"schema,omitempty"`
	Shards []dataset.File   `json:"shards,omitempty"`
}

// Shard describes a stored shard as a [State] lists it.
func (s *Store) Shard(hash string, rows int) dataset.File {
	return dataset.File{Name: filepath.ToSlash(s.relative(s.Path(hash))), Hash: hash, Rows: rows}
}

func (s *Store) statePath(folder string) string {
	return filepath.Join(s.Dir, "states", dataset.Hash(s.relative(folder)).String())
}

// ReadState needs no lock, so it may be called during a run. Both paths are absolute.
func ReadState(dir, folder string) (state State) {
	readRecord((&Store{Dir: dir}).statePath(folder), &state)
	return state
}

// TrainingDir is the folder of the state's unfinished training in the store at dir, if it has one.
func (state State) TrainingDir(dir string) string {
	if state.Training == "" {
		return ""
	}
	return filepath.Join(dir, "training", state.Training)
}

// SetState notes how the work on a folder's result stands.
func (s *Store) SetState(folder string, state State) error {
	return s.writeRecord(s.statePath(folder), state)
}

func (s *Store) effortPath(actions []string) string {
	return filepath.Join(s.Dir, "efforts", dataset.Hash(actions).String())
}

// Effort returns what it took to make the result that consists of some actions.
func (s *Store) Effort(actions []string) (e Effort, known bool) {
	known = readRecord(s.effortPath(actions), &e)
	return e, known
}

// SetEffort notes it.
func (s *Store) SetEffort(actions []string, e Effort) error {
	return s.writeRecord(s.effortPath(actions), e)
}
