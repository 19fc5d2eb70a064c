package llm

import (
	"sync"

	"pathfinder/internal/stage"
)

// What is assumed of a model until the store holds enough of its replies.
const (
	bytesPerToken  = 4.0 // of a request's body
	repairsPerTask = 0.1
	enoughReplies  = 8
)

// history sums up the stored replies of one model to one task.
type history struct {
	requests, firstRequests          float64
	bytes, inputTokens, outputTokens float64
}

// planner estimates the requests that a plan does not send.
type planner struct {
	*client
	past map[string]history // by task
	seen sync.Map           // of requestKey
}

// estimate covers a request and the repairs that may follow it. A request that
// was estimated before costs nothing, as a run would send it once.
func (p *planner) estimate(t ticket, replyTokens int) stage.Estimate {
	if _, again := p.seen.LoadOrStore(t.key, true); again {
		return stage.Estimate{}
	}
	input, output, repairs := float64(t.bytes)/bytesPerToken, float64(replyTokens), repairsPerTask
	if h := p.past[t.task]; h.firstRequests >= enoughReplies {
		input, output, repairs = float64(t.bytes)*h.inputTokens/h.bytes, h.outputTokens/h.requests, h.requests/h.firstRequests-1
	}
	output = min(output, float64(t.tokens))
	if t.task == sayTask {
		repairs = 0
	}
	repairs *= float64(maxRepairs-t.repair) / maxRepairs
	e := stage.Estimate{
		Requests:     1 + repairs,
		InputTokens:  input + repairs*(input+output), // a repair quotes the reply
		OutputTokens: (1 + repairs) * output,
	}
	e.USD = p.price.of(e.InputTokens, e.OutputTokens)
	return e
}

// Forecast estimates what [Ask] would buy for a prompt like p, whose input will
// be longer by unseenBytes. The block must have been opened for a plan.
func Forecast[Reply any](b *Block, p Prompt, unseenBytes int) stage.Estimate {
	images, _ := b.client.attach(p.Images) // the run will say what is wrong
	r := b.client.compose(p, images, schemaOf[Reply](), nil)
	r.bytes += unseenBytes
	return b.client.planner.estimate(r.ticket, p.ReplyTokens)
}
