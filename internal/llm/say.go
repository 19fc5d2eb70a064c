package llm

import (
	"cmp"
	"context"

	"pathfinder/internal/stage"
)

// Sampling overrides the block's settings for one prompt, where it is set.
type Sampling struct {
	Temperature, TopP *float64
	Seed              *int
	MaxTokens         int
}

const sayTask = "say"

// Say sends an open block a prompt's images and input alone, and returns the reply
// as it came, be it a refusal. Errors are as for [Ask].
func Say(ctx context.Context, b *Block, p Prompt) (text string, cutOff bool, err error) {
	request, err := b.client.composeSay(p)
	if err != nil {
		return "", false, err
	}
	r, err := b.client.complete(ctx, request, p.ReplyTokens)
	if err == nil && r.finish == "content_filter" {
		err = r.usable(request.tokens)
	}
	return cmp.Or(r.text, r.refusal), r.finish == "length", err
}

// ForecastSay estimates what [Say] would buy. The block must have been opened for a plan.
func ForecastSay(b *Block, p Prompt) stage.Estimate {
	request, _ := b.client.composeSay(p) // the run will say what is wrong
	return b.client.planner.estimate(request.ticket, p.ReplyTokens)
}

func (c *client) composeSay(p Prompt) (request, error) {
	p.Name = sayTask
	images, err := c.attach(p.Images)
	return c.compose(p, images, nil, nil), err
}
