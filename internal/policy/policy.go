// Package policy is what the stages that run a model share: their settings, and
// the way from those to a model on a device and from an item to a prompt.
package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"pathfinder/internal/dataset"
	"pathfinder/internal/device"
	"pathfinder/internal/features"
	"pathfinder/internal/hub"
	"pathfinder/internal/model"
	"pathfinder/internal/processor"
	"pathfinder/internal/stage"
	"pathfinder/internal/tokenizer"
	"pathfinder/kernels"
	"pathfinder/reasoning"
)

// Policy is a stage's model. Stages embed it, and so are a [stage.Preparer] and a [stage.Opener].
type Policy struct {
	Model     stage.Model `pf:"model,required" doc:"A Hub id, a folder, or an sft or grpo stage. In predict, also an llm block."`
	Template  string      `pf:"prompt" doc:"The prompt's template. By default the one that the model was trained with, or else the built-in one."`
	Seed      int         `pf:"seed" min:"0" doc:"Decides the order of rows, the samples, dropout and a new adapter."`
	Precision string      `pf:"precision,nokey" enum:"auto,bf16,fp32" doc:"The type of weights and activations. auto is bf16, except on a CPU where that is slow."`
	Device    string      `pf:"device,nokey" enum:"auto,cpu,cuda" doc:"Where the model runs. auto takes a GPU if there is one, and says which it took."`
	Sight

	// These are set by Prepare and Open.
	Env       stage.Env
	Dir       string // the model's folder
	Tokenizer *tokenizer.Tokenizer
	Config    model.Config
	Backend   kernels.Backend

	choice   device.Choice
	commit   string
	files    model.Files
	template string
	prompt   *reasoning.Prompt

	// These are set if the model is to see.
	processor   *processor.Processor
	placeholder int32
	eyes        *features.Eyes

	// These are set by Draw.
	loaded *model.Model
	free   int // the device's bytes, before that was loaded
}

// New returns the default settings.
func New() Policy {
	return Policy{Seed: 42, Precision: "auto", Device: "auto", Sight: Sight{CacheGB: 20}}
}

// Check implements [stage.Checker].
func (p *Policy) Check() error {
	if _, err := reasoning.ParsePrompt(cmp.Or(p.Template, reasoning.DefaultPrompt)); err != nil {
		return stage.Invalid("prompt", "This template cannot be used: %v.", err)
	}
	return nil
}

// Prepare settles the device, the precision and a Hub model's commit.
func (p *Policy) Prepare(ctx context.Context, env stage.Env) (_ stage.Facts, err error) {
	p.Env = env
	if p.choice, err = device.Settle(ctx, p.Device, p.Precision); err != nil {
		return nil, err
	}
	facts := stage.Facts{stage.DeviceFact: p.choice.Kind, "precision": p.choice.Precision.String()}
	if p.Template == "" {
		facts["default prompt"] = dataset.Hash(reasoning.DefaultPrompt).String()
	}
	if p.Model.Hub != "" {
		p.commit, err = hub.Commit(ctx, p.Model.Hub)
		facts["commit"] = p.commit
	}
	return facts, err
}

// Fetch implements [stage.Fetcher], and sets Dir.
func (p *Policy) Fetch(ctx context.Context) (err error) {
	if p.Dir = p.Model.Dir; p.Model.Hub != "" {
		p.Dir, err = hub.ModelAt(ctx, p.Model.Hub, p.commit, p.Env.Logf)
	}
	return err
}

// Open fetches the model, reads all of it but the weights, and starts the device.
func (p *Policy) Open(ctx context.Context) (err error) {
	if err := p.Inspect(ctx); err != nil { // before a download that would be of no use
		return err
	}
	if err := p.Fetch(ctx); err != nil {
		return err
	}
	if err := p.read(p.Dir); err != nil {
		return err
	}
	if p.Backend, err = p.choice.Open(); err != nil {
		return err
	}
	if err := p.openEyes(); err != nil {
		return errors.Join(err, p.Backend.Close())
	}
	p.Env.Logf("on the %s (%s), in %v", p.choice.Kind, p.Backend.Device().Name, p.choice.Precision)
	if p.choice.Advice != "" {
		p.Env.Logf("%s", p.choice.Advice)
	}
	return nil
}

// Close frees what was loaded, and stops the device.
func (p *Policy) Close() error {
	if p.loaded != nil {
		p.loaded.Free()
	}
	if p.eyes != nil {
		p.eyes.Free()
	}
	p.loaded, p.eyes = nil, nil
	return p.Backend.Close()
}

func (p *Policy) readPrompt(dir string) error {
	trained, err := os.ReadFile(filepath.Join(dir, hub.PromptName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p.template = cmp.Or(p.Template, string(trained), reasoning.DefaultPrompt)
	if p.prompt, err = reasoning.ParsePrompt(p.template); err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(dir, hub.PromptName), err)
	}
	return nil
}

// Plan returns the model, not yet loaded.
func (p *Policy) Plan() (*model.Model, error) {
	m, err := model.Open(p.Backend, p.files, p.choice.Precision)
	if err == nil && p.eyes != nil {
		m.Eyes = p.eyes
	}
	return m, err
}

// Save writes m, with the tokenizer, the processor and the template that it was trained with.
func (p *Policy) Save(m *model.Model, dir string) error {
	if err := m.Save(dir); err != nil {
		return err
	}
	for _, folder := range slices.Compact([]string{dir, model.Locate(dir).Base}) {
		if err := p.Tokenizer.Save(folder); err != nil {
			return err
		}
		if p.processor != nil {
			if err := p.processor.Save(folder); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(filepath.Join(dir, hub.PromptName), []byte(p.template), 0o666)
}

// Prompt is an item as the model sees it.
type Prompt struct {
	model.Prompt
	Text string // after the chat template, with a placeholder for each image
	Seed uint64 // from its content, so that a row's samples do not depend on its place
}

// Prompt asks an item's question. A [stage.Dropped] error says that the model cannot
// take it, or would have no room to answer. A memory plan comes after all its prompts.
func (p *Policy) Prompt(item reasoning.Item) (prompt Prompt, _ error) {
	question, err := p.prompt.Render(item)
	if err != nil {
		return prompt, fmt.Errorf("row %s: %w", item.ID, err)
	}
	spelled, shown, err := p.show(item)
	if err != nil {
		return prompt, err
	}
	if prompt.Text, prompt.Tokens, err = p.Tokenizer.Prompt(question, spelled...); err != nil {
		return prompt, err
	}
	prompt.Images, prompt.Seed = shown, dataset.Hash(question).Uint64()
	if len(shown) > 0 {
		p.markImages(prompt.Tokens)
		prompt.Seed ^= dataset.Hash(item.Images).Uint64()
	}
	if len(prompt.Tokens) >= p.Config.Context {
		return prompt, stage.Reject("its prompt has %d tokens, and the model takes %d", len(prompt.Tokens), p.Config.Context)
	}
	return prompt, nil
}
