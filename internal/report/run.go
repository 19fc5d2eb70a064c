// Package report shows a pipeline's results to people: as one HTML file, and as
// the data behind the review page. It reads the results' folders and the stages'
// states, and takes no lock, so it works while a run does.
package report

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pathfinder/internal/config"
	"pathfinder/internal/dataset"
	"pathfinder/internal/review"
	"pathfinder/internal/runner"
	"pathfinder/internal/runner/store"
	"pathfinder/internal/stage"
)

// Reader reads one pipeline's results, and remembers what it has worked out from
// each. It is safe for concurrent use.
type Reader struct {
	pipeline         config.Pipeline
	file, store, out string // absolute
	path             string
	trial            bool
	memo             Memo
	scrub            func(string) string
}

// NewReader is for the pipeline in a file. A trial is a run with a limit.
func NewReader(pipeline config.Pipeline, file, store, out string, trial bool) (*Reader, error) {
	r := &Reader{pipeline: pipeline, file: file, store: store, out: out, trial: trial}
	if trial {
		r.out = filepath.Join(out, runner.TrialDir)
	}
	r.path = filepath.Join(r.out, FileName)
	var err error
	for _, path := range []*string{&r.file, &r.store, &r.out} {
		if *path, err = filepath.Abs(*path); err != nil {
			return nil, err
		}
	}
	r.scrub = scrubber(filepath.Dir(r.file), r.store, r.out)
	return r, nil
}

// AnswersFile is where reviewers' answers are kept.
func (r *Reader) AnswersFile() string { return filepath.Join(filepath.Dir(r.file), review.FileName) }

// Status is how a stage stands.
type Status string

// The statuses.
const (
	Waiting Status = "not run"
	Running Status = "running"
	Stopped Status = "stopped"
	Failed  Status = "failed"
	Done    Status = "done"
	Stale   Status = "out of date" // an earlier stage has changed since
)

// silence is how long a stage may go unheard before it counts as stopped.
const silence = 10 * runner.Heartbeat

// Stage is one stage at one moment. Its rows are those of its last result or,
// until it has one, those that it has made so far.
type Stage struct {
	Address  string `json:"address"`
	Inputs   []int  `json:"inputs"` // by position among the stages
	Models   []int  `json:"models"`
	Status   Status `json:"status"`
	Progress string `json:"progress,omitempty"`
	Error    string `json:"error,omitempty"`
	Result   string `json:"result"` // its hash; empty if there is none
	Rows     int    `json:"rows"`
	Filtered int    `json:"filtered"`
	Rejected int    `json:"rejected"`
	store.Effort

	block    *config.Block
	inputs   []*Stage
	dir      string
	manifest *dataset.Manifest // with no result, it has at most some shards
	log      string            // a trainer's metrics
}

// Stages reads how the stages stand, which is quick at any size.
func (r *Reader) Stages() ([]*Stage, error) {
	if err := store.CheckFormat(r.store); err != nil {
		return nil, err
	}
	var stages []*Stage
	for _, b := range r.pipeline {
		if b.Kind.Role == stage.Serves {
			continue
		}
		s, err := r.readStage(b, stages)
		if err != nil {
			return nil, err
		}
		stages = append(stages, s)
	}
	return stages, nil
}

func (r *Reader) readStage(b *config.Block, earlier []*Stage) (*Stage, error) {
	s := &Stage{Address: b.Address(), Inputs: []int{}, Models: []int{}, Status: Done, block: b, dir: runner.Folder(r.out, b)}
	m, err := dataset.ReadManifest(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		m, s.Status = &dataset.Manifest{}, Waiting
	} else if err != nil {
		return nil, err
	}
	s.manifest, s.Result, s.Rows, s.Filtered, s.Rejected = m, m.Hash, m.Rows, m.Filtered, m.Rejected

	for _, need := range b.Needs() {
		at := slices.IndexFunc(earlier, func(e *Stage) bool { return e.block == need })
		if at < 0 {
			continue
		}
		from := earlier[at]
		if slices.Contains(b.Inputs, need) {
			s.Inputs, s.inputs = append(s.Inputs, at), append(s.inputs, from)
		} else {
			s.Models = append(s.Models, at)
		}
		if s.Status == Done && (from.Status == Stale || from.Result != "" && from.Result != m.Lineage.Inputs[from.Address]) {
			s.Status = Stale
		}
	}

	state := store.ReadState(r.store, s.dir)
	cause, _, _ := strings.Cut(state.Error, "\n") // the rest may quote rows, or a command's output
	s.Effort, s.Error = state.Effort, Clip(r.scrub(cause), exampleBytes)
	switch {
	case !state.Unfinished:
	case time.Since(state.Heard) < silence:
		s.Status, s.Progress = Running, state.Progress
	case state.Error == "" || state.Error == runner.Interrupted:
		s.Status, s.Error = Stopped, ""
	default:
		s.Status = Failed
	}
	if s.Result == "" {
		s.takeRowsSoFar(r.store, state)
	}
	if b.Kind.Role == stage.Trains {
		s.log = filepath.Join(s.dir, stage.MetricsFile)
		if dir := state.TrainingDir(r.store); dir != "" {
			s.log = filepath.Join(dir, stage.MetricsFile)
		}
	}
	return s, nil
}

// takeRowsSoFar reads the rows of unfinished work from the store, as far as it still has them.
func (s *Stage) takeRowsSoFar(storeDir string, state store.State) {
	for _, shard := range state.Shards {
		if _, err := os.Stat(filepath.Join(storeDir, shard.Name)); err != nil {
			return
		}
		s.dir, s.manifest.Schema = storeDir, state.Schema
		s.manifest.Shards, s.Rows = append(s.manifest.Shards, shard), s.Rows+shard.Rows
	}
}

// HashOf names the content of a shard.
func (s *Stage) HashOf(shard int) string { return s.manifest.Shards[shard].Hash }

// Shards is the number of files that hold the stage's rows.
func (s *Stage) Shards() int { return len(s.manifest.Shards) }

// RowsIn is the number of rows in one.
func (s *Stage) RowsIn(shard int) int { return s.manifest.Shards[shard].Rows }

func (s *Stage) hasColumn(name string) bool {
	return slices.ContainsFunc(s.manifest.Schema, func(c dataset.Column) bool { return c.Name == name })
}

// file returns the hash of one of the result's files, or nothing.
func (s *Stage) file(name string) string {
	for _, f := range s.manifest.Files {
		if f.Name == name {
			return f.Hash
		}
	}
	return ""
}
