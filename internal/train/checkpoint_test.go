package train

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/kernels"
)

var errKilled = errors.New("killed")

// resumable is a job of 7 steps, over more than one epoch, that can be tried again and again.
type resumable struct {
	t           *testing.T
	grpo        bool
	free        int // bytes
	checkpoints Checkpoints
}

func newResumable(t *testing.T, grpo bool, free int) resumable {
	return resumable{t, grpo, free, Checkpoints{File: filepath.Join(t.TempDir(), "checkpoint"), Scratch: t.TempDir()}}
}

// try runs the job, and after step at either cancels it or ends it as a crash would.
func (j resumable) try(at int, crash bool) (*run, error) {
	f := modeltest.Read(j.t, "qwen2")
	r := newRun(j.t, limited{modeltest.CPU(j.t), kernels.Device{FreeBytes: j.free, BatchTokens: 64}}, f.Base(), kernels.BF16)
	r.MaxSteps, r.BatchSize, r.Decay, r.Checkpoints = 7, 2, "cosine", j.checkpoints
	ctx, cancel := context.WithCancel(j.t.Context())
	defer cancel()
	record := r.Stepped
	r.Stepped = func(step, steps int, m Metrics) error {
		if delete(m, "step_time"); step == at && m != nil {
			if cancel(); crash {
				return errKilled
			}
		}
		return record(step, steps, m)
	}
	if !j.grpo {
		return r, SFT(ctx, r.Job, examples(f))
	}
	r.Model.AddAdapter(model.LoRA{Rank: 4, Alpha: 8, Dropout: 0.1}, r.AdapterSeed())
	p := smallPolicy()
	p.Iterations = 2
	return r, GRPO(ctx, r.Job, p, questions(f, lowShare))
}

func (j resumable) finish() *run {
	r, err := j.try(-1, false)
	modeltest.Must(j.t, err)
	return r
}

// compactBytes is too little for the tiny model's full training with an fp32 optimiser.
const compactBytes = 1.6e6

func TestStoppingAndResumingEqualsOneRun(t *testing.T) {
	for _, c := range []struct {
		grpo  bool
		free  int
		state State
	}{{false, 1e9, Exact}, {false, compactBytes, Compact}, {true, 1e9, Exact}} {
		whole := newResumable(t, c.grpo, c.free).finish()
		if whole.plan.State != c.state {
			t.Fatalf("the plan is %v", whole.plan)
		}
		for at := 1; at < 7; at++ {
			for _, crash := range []bool{false, true} {
				j, from := newResumable(t, c.grpo, c.free), at
				if c.grpo {
					from += at % 2 // the samples are used up first
				}
				if crash {
					j.checkpoints.Steps, from = 2, (at-1)/2*2
				}
				if _, err := j.try(at, crash); !errors.Is(err, errKilled) && !errors.Is(err, context.Canceled) {
					t.Fatalf("stopping gave %v", err)
				}
				name, rest := fmt.Sprintf("%+v, stopped at %d, crash %v", c, at, crash), j.finish()
				modeltest.Near(t, name, rest.weights(), whole.weights(), 0)
				if !slices.EqualFunc(rest.steps, whole.steps[from:], maps.Equal) {
					t.Fatalf("%s: went on with %v, want %v", name, rest.steps, whole.steps[from:])
				}
			}
		}
	}
}

func TestACheckpointByTimeOpensUnderAnotherPlan(t *testing.T) {
	for _, free := range [][2]int{{1e9, compactBytes}, {compactBytes, 1e9}} {
		j := newResumable(t, false, free[0])
		want := j.finish().metric("loss")
		j.checkpoints.Time = time.Nanosecond
		if _, err := j.try(4, true); !errors.Is(err, errKilled) {
			t.Fatal(err)
		}
		j.free = free[1]
		modeltest.Near(t, "loss", j.finish().metric("loss"), want[3:], 0.05)
	}
}

func TestABadCheckpointIsRefusedAndKept(t *testing.T) {
	j := newResumable(t, false, 1e9)
	if _, err := j.try(2, false); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	good, err := os.ReadFile(j.checkpoints.File)
	modeltest.Must(t, err)
	flip := func(at int) []byte { return slices.Replace(slices.Clone(good), at, at+1, good[at]^3) }
	for want, data := range map[string][]byte{
		"it is damaged":   flip(len(good) / 2),
		"it has format 2": flip(len(good) - len(kernels.Cast[byte]([]trailer{{}}))),
		"delete that":     good[:len(good)/2],
	} {
		modeltest.Must(t, os.WriteFile(j.checkpoints.File, data, 0o644))
		_, err := j.try(-1, false)
		if kept, _ := os.ReadFile(j.checkpoints.File); err == nil || !strings.Contains(err.Error(), want) || !slices.Equal(kept, data) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
