// Package train holds the stages that make a model: sft and grpo.
package train

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/sourcegraph/conc/iter"

	"pathfinder/internal/model"
	"pathfinder/internal/overlap"
	"pathfinder/internal/policy"
	"pathfinder/internal/stage"
	"pathfinder/internal/train"
	"pathfinder/kernels"
	"pathfinder/reasoning"
)

// Settings are those that sft and grpo share.
type Settings struct {
	policy.Policy
	LoRA         *LoRA    `pf:"lora" doc:"Trains an adapter of this shape; null trains all the weights."`
	Epochs       float64  `pf:"epochs" above:"0" max:"1000000" doc:"Passes over the rows. It may be a fraction."`
	MaxSteps     int      `pf:"max_steps" min:"0" doc:"Takes this many steps, whatever epochs says; 0 is off."`
	MaxEpochs    *float64 `pf:"max_epochs" above:"0" max:"1000000" doc:"Takes fewer steps than max_steps where those would make more passes than this, as on a trial's few rows."`
	BatchSize    int      `pf:"batch_size" min:"1" max:"1000000000" doc:"Traces (sft) or questions (grpo) in a step."`
	LearningRate float64  `pf:"learning_rate" above:"0" max:"1" doc:"The peak rate of AdamW, whose betas are 0.9 and 0.999 and whose eps is 1e-8."`
	Scheduler    string   `pf:"lr_scheduler_type" enum:"cosine,linear,constant" doc:"How the rate falls after the warm-up."`
	WarmupRatio  float64  `pf:"warmup_ratio" min:"0" below:"1" doc:"The share of steps over which the rate rises. As in transformers, the first has a rate of 0."`
	WeightDecay  float64  `pf:"weight_decay" min:"0" doc:"AdamW's, on all but gains and biases."`
	MaxGradNorm  float64  `pf:"max_grad_norm" min:"0" doc:"Clips the gradient to this norm; 0 is off."`
	SaveMinutes  float64  `pf:"save_minutes,nokey" above:"0" max:"1000000" doc:"The time between checkpoints."`
	SaveSteps    int      `pf:"save_steps,nokey" min:"0" doc:"Also takes a checkpoint after this many steps; 0 is off."`
}

const saveMinutes = 15

// LoRA is [model.LoRA] as settings.
type LoRA struct {
	Rank    int     `pf:"rank" min:"1" max:"1024" doc:"The inner width of each adapted layer's two matrices."`
	Alpha   float64 `pf:"alpha" above:"0" doc:"The adapter's output is scaled by alpha / rank."`
	Dropout float64 `pf:"dropout" min:"0" below:"1" doc:"The share of the adapter's inputs that is dropped in training."`
}

var paperLoRA = LoRA{Rank: 64, Alpha: 128, Dropout: 0.05}

// SetDefaults implements [stage.Defaulter].
func (l *LoRA) SetDefaults() { *l = paperLoRA }

// accept converts rows on all cores, and reports those that convert rejects.
func accept[Row interface{ item() reasoning.Item }, Out any](rows []Row, report stage.Reporter, convert func(Row) (Out, error)) (kept []Out, items []reasoning.Item, _ error) {
	var last error
	outs, errs := make([]Out, len(rows)), make([]error, len(rows))
	iter.ForEachIdx(rows, func(i int, row *Row) { outs[i], errs[i] = convert(*row) })
	for i, row := range rows {
		out, err := outs[i], errs[i]
		if dropped, ok := errors.AsType[*stage.Dropped](err); ok {
			report.Reject(row.item().ID, dropped.Reason)
			last = fmt.Errorf("all %d rows were rejected, such as %s: %s", len(rows), row.item().ID, dropped.Reason)
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		kept, items = append(kept, out), append(items, row.item())
	}
	if len(kept) == 0 {
		return nil, nil, last
	}
	return kept, items, nil
}

// fit plans the model, has run train it on items, and saves it in dir with a line of
// metrics for each step. The progress line shows the metric of the given name.
func (s *Settings) fit(dir string, items []reasoning.Item, report stage.Reporter, headline string, run func(train.Job) error) (err error) {
	job := train.Job{
		Schedule: train.Schedule{
			Epochs: s.Epochs, MaxSteps: s.MaxSteps, MaxEpochs: *cmp.Or(s.MaxEpochs, new(0.0)),
			BatchSize: s.BatchSize, Seed: kernels.Stream(s.Seed),
			LearningRate: s.LearningRate, Decay: s.Scheduler, WarmupRatio: s.WarmupRatio, WeightDecay: s.WeightDecay, MaxGradNorm: s.MaxGradNorm,
		},
		Checkpoints: train.Checkpoints{
			File: filepath.Join(report.Keep(), "checkpoint.safetensors"), Scratch: dir,
			Steps: s.SaveSteps, Time: time.Duration(s.SaveMinutes * float64(time.Minute)),
		},
		Logf:    s.Env.Logf,
		Load:    (*model.Model).Load,
		Planned: func(p train.Plan) { s.Env.Logf("memory: %v", p) },
	}
	if job.Model, err = s.Plan(); err != nil {
		return err
	}
	defer job.Model.Free()
	if s.LoRA != nil {
		job.Model.AddAdapter(model.LoRA(*s.LoRA), job.AdapterSeed())
	}
	log, err := openLog(filepath.Join(report.Keep(), stage.MetricsFile))
	if err != nil {
		return err
	}
	defer log.file.Close()
	job.Stepped = func(step, steps int, m train.Metrics) error {
		if m == nil {
			report.Step(step, steps, "")
			return log.rewind(step)
		}
		report.Step(step, steps, fmt.Sprintf("%s %.3f", headline, m[headline]))
		return log.add(m)
	}
	if err := run(job); err != nil {
		return err
	}
	if err := log.copyTo(dir); err != nil {
		return err
	}
	if err := overlap.Record(dir, s.Dir, items); err != nil {
		return err
	}
	return s.Save(job.Model, dir)
}
