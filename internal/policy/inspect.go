package policy

import (
	"context"
	"fmt"

	"pathfinder/internal/hub"
	"pathfinder/internal/model"
	"pathfinder/internal/tokenizer"
)

// Inspect implements [stage.Inspector]. Of a model that is yet to be downloaded, it reads only the config.
func (p *Policy) Inspect(ctx context.Context) (err error) {
	dir, whole := p.Model.Dir, true
	if p.Model.Hub != "" {
		if dir, whole, err = hub.Glance(ctx, p.Model.Hub, p.commit); err != nil {
			return err
		}
	}
	if !whole {
		_, err := model.ReadConfig(dir)
		return err
	}
	return p.read(dir)
}

// read takes in a model's folder, once, but for the values of its weights.
func (p *Policy) read(dir string) (err error) {
	if p.Tokenizer != nil {
		return nil
	}
	if p.files = model.Locate(dir); p.files.Base == dir {
		p.files.Hub = p.Model.Hub
	}
	if p.Config, err = model.ReadConfig(p.files.Base); err != nil {
		return err
	}
	if err := p.Config.Check(p.files); err != nil {
		return hub.WithRemedy(err, p.Model.Hub, dir)
	}
	loaded, err := tokenizer.Load(p.files.Base)
	if err != nil {
		return err
	}
	if loaded.Size() > p.Config.Vocabulary {
		return fmt.Errorf("%s: the tokenizer has %d tokens, but the model only %d. Use the tokenizer that it was trained with", dir, loaded.Size(), p.Config.Vocabulary)
	}
	p.Tokenizer = loaded
	return p.readPrompt(dir)
}
