package train

import (
	"cmp"
	"context"
	"strings"

	"pathfinder/internal/policy"
	"pathfinder/internal/stage"
	"pathfinder/internal/train"
	"pathfinder/reasoning"
)

// SFTKind is the sft block. Its defaults are the paper's.
var SFTKind = stage.TrainerKind(stage.Spec{
	Name:    "sft",
	Doc:     "Fine-tunes a model on traces.",
	Version: 2,
}, func() stage.Trainer[Traced] {
	return &SFT{Settings: Settings{
		Policy: policy.New(), Epochs: 2, BatchSize: 16, LearningRate: 2e-5, Scheduler: "cosine", WarmupRatio: 0.1, MaxGradNorm: 1, SaveMinutes: saveMinutes,
	}}
})

// SFT is one sft block.
type SFT struct {
	Input stage.Input `pf:"input,required" doc:"The traces."`
	Settings
	MaxLength int `pf:"max_length" min:"0" doc:"Rejects a row of more tokens, prompt included, and never cuts it; 0 leaves only the model's own limit."`
}

// Asked is all of an item that a prompt can show.
type Asked struct {
	ID       string             `json:"id"`
	Kind     reasoning.Kind     `json:"kind"`
	Question string             `json:"question"`
	Options  []reasoning.Option `json:"options"`
	Images   []string           `json:"images"`
}

func (a Asked) item() reasoning.Item {
	return reasoning.Item{ID: a.ID, Kind: a.Kind, Question: a.Question, Options: a.Options, Images: a.Images}
}

// Traced is a question and the trace to learn.
type Traced struct {
	Asked
	Trace string `json:"trace"`
}

// Train implements [stage.Trainer].
func (s *SFT) Train(ctx context.Context, rows []Traced, dir string, report stage.Reporter) error {
	limit := min(s.Config.Context, cmp.Or(s.MaxLength, s.Config.Context))
	examples, items, err := accept(rows, report, func(row Traced) (train.Example, error) {
		prompt, err := s.Prompt(row.item())
		e := train.Example{Prompt: prompt.Prompt, Reply: s.Tokenizer.Reply(row.Trace), Seed: prompt.Seed}
		switch n := len(prompt.Tokens) + len(e.Reply); {
		case strings.TrimSpace(row.Trace) == "":
			return e, stage.Reject("its trace is empty")
		case n > limit:
			return e, stage.Reject("its prompt and trace have %d tokens, and the limit is %d", n, limit)
		}
		return e, err
	})
	if err != nil {
		return err
	}
	return s.fit(dir, items, report, "loss", func(job train.Job) error { return train.SFT(ctx, job, examples) })
}
