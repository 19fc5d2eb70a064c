package train

import (
	"cmp"
	"context"
	"errors"

	"pathfinder/internal/bertscore"
	"pathfinder/internal/policy"
	"pathfinder/internal/sampler"
	"pathfinder/internal/stage"
	"pathfinder/internal/train"
	"pathfinder/kernels"
	"pathfinder/reasoning"
)

// GRPOKind is the grpo block. Its defaults are the paper's.
var GRPOKind = stage.TrainerKind(stage.Spec{
	Name:    "grpo",
	Doc:     "Trains a model by GRPO, with rewards from each question's graph.",
	Version: 2,
}, func() stage.Trainer[Graphed] {
	return &GRPO{
		Settings: Settings{
			Policy: policy.New(), LoRA: new(paperLoRA), Epochs: 1, BatchSize: 4, LearningRate: 1e-5, Scheduler: "linear", MaxGradNorm: 1, SaveMinutes: saveMinutes,
		},
		Sampling: policy.NewSampling(), Rewards: reasoning.DefaultWeights, BERTScore: bertscore.Defaults(),
		Generations: 4, Iterations: 1, Beta: 0.04, Epsilon: 0.2, LossType: "grpo", ScaleRewards: "group",
	}
})

// GRPO is one grpo block.
type GRPO struct {
	Input stage.Input `pf:"input,required" doc:"The questions, with their pruned graphs."`
	Settings
	policy.Sampling
	Rewards       reasoning.Weights `pf:"rewards" doc:"The weights of the scores in the reward."`
	Generations   int               `pf:"generations" min:"2" max:"1024" doc:"Samples for each question."`
	Iterations    int               `pf:"num_iterations" min:"1" max:"1000" doc:"Steps on each batch of samples."`
	Beta          float64           `pf:"beta" min:"0" doc:"The weight of the KL term. The reference is the model as the stage received it."`
	Epsilon       float64           `pf:"epsilon" above:"0" below:"1" doc:"Clips the ratio below 1."`
	EpsilonHigh   *float64          `pf:"epsilon_high" above:"0" doc:"Clips the ratio above 1; by default, as epsilon."`
	LossType      string            `pf:"loss_type" enum:"grpo,dapo,bnpo,dr_grpo" doc:"How token losses are averaged: grpo within a sample, then over samples; dapo and bnpo over the step's tokens; dr_grpo divides by samples × max_tokens."`
	ScaleRewards  string            `pf:"scale_rewards" enum:"group,batch,none" doc:"Whose standard deviation divides the advantages."`
	MaskTruncated bool              `pf:"mask_truncated_completions" doc:"Gives no loss to a sample that was cut off, though its reward counts in its group."`

	BERTScore bertscore.Settings `pf:"bertscore" doc:"How reports are scored."`
	reports   *bertscore.Scorer
}

// Graphed is a question and what its rewards are reckoned from.
type Graphed struct {
	Asked
	Answer string `json:"answer"`
	reasoning.Graph
}

// Check implements [stage.Checker].
func (s *GRPO) Check() error {
	mistakes := []error{s.Policy.Check(), s.Sampling.Check()}
	if s.Temperature == 0 {
		mistakes = append(mistakes, stage.Invalid("temperature", "At 0 a group's samples are all alike, so nothing is learnt."))
	}
	if s.TopK == 1 {
		mistakes = append(mistakes, stage.Invalid("top_k", "At 1 a group's samples are all alike, so nothing is learnt."))
	}
	if s.Rewards == (reasoning.Weights{}) {
		mistakes = append(mistakes, stage.Invalid("rewards", "All the weights are 0, so nothing is learnt."))
	}
	return errors.Join(mistakes...)
}

var scalings = map[string]kernels.Scaling{"group": kernels.ScaleByGroup, "batch": kernels.ScaleByBatch, "none": kernels.ScaleByNothing}

// Train implements [stage.Trainer].
func (s *GRPO) Train(ctx context.Context, rows []Graphed, dir string, report stage.Reporter) error {
	questions, items, err := accept(rows, report, s.question)
	if err != nil {
		return err
	}
	if err := s.loadScorer(ctx, rows); err != nil {
		return err
	}
	p := train.Policy{
		Sampling: s.For(&s.Policy), Generations: s.Generations, Iterations: s.Iterations,
		Beta: float32(s.Beta), Epsilon: float32(s.Epsilon), EpsilonHigh: float32(*cmp.Or(s.EpsilonHigh, &s.Epsilon)),
		LossType: s.LossType, Scaling: scalings[s.ScaleRewards], MaskTruncated: s.MaskTruncated,
	}
	if s.LoRA == nil && s.Beta > 0 {
		if p.Reference, err = s.Plan(); err != nil {
			return err
		}
	}
	return s.fit(dir, items, report, "reward", func(job train.Job) error { return train.GRPO(ctx, job, p, questions) })
}

func (s *GRPO) question(row Graphed) (train.Question, error) {
	if err := reasoning.CheckSize(row.item(), &row.Graph); err != nil {
		return train.Question{}, stage.Reject("%v", err)
	}
	prompt, err := s.Prompt(row.item())
	return train.Question{Prompt: prompt.Prompt, Seed: prompt.Seed, Judge: func(ctx context.Context, samples []sampler.Sample) ([]train.Reward, error) {
		return s.reward(ctx, row, samples)
	}}, err
}
