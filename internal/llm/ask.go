package llm

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"pathfinder/internal/stage"
)

// Prompt is one question to a model.
type Prompt struct {
	Name         string // of the reply's schema
	Instructions string // best the same for every row, so that servers can cache them
	Input        string
	ReplyTokens  int // about how long the reply will be, for a plan

	Images []string // names in the store; they are shown before Input
	Sampling
}

// maxRepairs is how often an invalid reply is sent back.
const maxRepairs = 2

// Ask gets a Reply in JSON from an open block and returns what accept makes of
// it. If accept finds fault, the reply is sent back with that error. Errors are
// as [stage.Mapper.Row] returns them.
func Ask[Reply, Out any](ctx context.Context, b *Block, p Prompt, accept func(Reply) (Out, error)) (Out, error) {
	var none Out
	images, err := b.client.attach(p.Images)
	if err != nil {
		return none, err
	}
	var repairs []message
	for {
		request := b.client.compose(p, images, schemaOf[Reply](), repairs)
		r, err := b.client.complete(ctx, request, p.ReplyTokens)
		if err != nil {
			return none, err
		}
		if err := r.usable(b.MaxTokens); err != nil {
			return none, err
		}
		out, problem := decode(r.text, accept)
		if problem == nil {
			return out, nil
		}
		if request.repair == maxRepairs {
			return none, stage.Reject("the reply is still invalid after %d repairs: %s", maxRepairs, excerpt(b.client.redact(problem.Error())))
		}
		repairs = append(repairs, message{"assistant", r.text},
			message{"user", "That reply cannot be used:\n" + problem.Error() + "\nSend the whole reply again, corrected."})
	}
}

// usable rejects the replies that no repair can help.
func (r reply) usable(maxTokens int) error {
	switch {
	case r.refusal != "":
		return stage.Reject("the model refused: %s", excerpt(r.refusal))
	case r.finish == "length":
		return stage.Reject("the reply was cut off at its length limit (max_tokens = %d)", maxTokens)
	case r.finish == "content_filter":
		return stage.Reject("the provider's content filter withheld the reply")
	}
	return nil
}

// decode reads the object in text, past the thinking and the code fence that
// servers without strict schemas leave around it.
func decode[Reply, Out any](text string, accept func(Reply) (Out, error)) (Out, error) {
	if _, after, thought := strings.Cut(text, "</think>"); thought && !strings.HasPrefix(strings.TrimSpace(text), "{") {
		text = after
	}
	var parsed Reply
	object := text[max(strings.IndexByte(text, '{'), 0):]
	if err := json.NewDecoder(strings.NewReader(object)).Decode(&parsed); err != nil {
		var none Out
		return none, fmt.Errorf("it is not JSON in the form asked for: %w", err)
	}
	return accept(parsed)
}
