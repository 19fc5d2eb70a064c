package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"pathfinder/internal/picture"
	"pathfinder/internal/sampler"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

// Ask puts one question to the model outside a run, just as predict would, and writes
// the response as it is drawn, in pieces that may end inside a character. The item's
// Images are the paths of files. It reports whether the model ended the response itself.
func (p *Policy) Ask(ctx context.Context, s Sampling, item reasoning.Item, response io.Writer, logf func(string, ...any)) (stopped bool, err error) {
	store, err := os.MkdirTemp("", "pf-ask-")
	if err != nil {
		return false, err
	}
	defer os.RemoveAll(store)
	paths := item.Images
	item.Images = make([]string, len(paths))
	for i, path := range paths {
		if item.Images[i], err = picture.In(store).AddFile(path); err != nil {
			return false, fmt.Errorf("%s: %w", path, err)
		}
	}
	if _, err := p.Prepare(ctx, stage.Env{Store: store, Logf: logf}); err != nil {
		return false, err
	}
	if err := p.Open(ctx); err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	prompt, err := p.Prompt(item)
	if err != nil {
		return false, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	request := p.Request(prompt)
	request.Drawn = func(token int32) {
		if _, err := response.Write(p.Tokenizer.Bytes(token)); err != nil {
			stop(err)
		}
	}
	samples, err := p.Draw(ctx, s, 1, []sampler.Request{request}, nil)
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return false, err
	}
	return samples[0][0].Stopped, nil
}
