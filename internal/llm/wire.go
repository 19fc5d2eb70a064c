package llm

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
)

// chatRequest is our own type and not the SDK's, because stored replies are
// found by its bytes, which a new SDK must not change.
type chatRequest struct {
	Model               string          `json:"model"`
	Messages            []message       `json:"messages"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	TopP                *float64        `json:"top_p,omitempty"`
	Seed                *int            `json:"seed,omitempty"`
	Format              *responseFormat `json:"response_format,omitempty"`
}

type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

type responseFormat struct {
	Type   string      `json:"type"`
	Schema namedSchema `json:"json_schema"`
}

type namedSchema struct {
	Name   string          `json:"name"`
	Strict bool            `json:"strict"`
	Schema json.RawMessage `json:"schema"`
}

// requestKey names a request by all that decides its reply.
type requestKey [sha256.Size]byte

// ticket is all that must be remembered of a request until it is answered.
type ticket struct {
	key    requestKey
	task   string
	repair int     // how many replies have been sent back before
	bytes  int     // of its text, and of as much text as would cost what its images do
	tokens int     // the most in its reply
	worst  float64 // the most that it can cost
}

func worstOf(tickets []ticket) (usd float64) {
	for _, t := range tickets {
		usd += t.worst
	}
	return usd
}

// request is ready to be sent, but for the pixels of its images.
type request struct {
	ticket
	body   []byte
	images []attachment
}

// compose renders a prompt, followed by the replies that were sent back and why.
// With no schema it asks for free text, and sends no instructions.
func (c *client) compose(p Prompt, images []attachment, schema json.RawMessage, repairs []message) request {
	b := c.block
	chat := chatRequest{
		Model:       b.Model,
		Messages:    append([]message{{"system", p.Instructions}, {"user", content(p.Input, images)}}, repairs...),
		Temperature: cmp.Or(p.Temperature, b.Temperature),
		TopP:        p.TopP,
		Seed:        p.Seed,
		Format:      &responseFormat{"json_schema", namedSchema{p.Name, true, schema}},
	}
	if schema == nil {
		chat.Messages, chat.Format = chat.Messages[1:], nil
	}
	tokens := cmp.Or(p.MaxTokens, b.MaxTokens)
	if b.MaxTokensField == "max_tokens" {
		chat.MaxTokens = tokens
	} else {
		chat.MaxCompletionTokens = tokens
	}
	body := must(json.Marshal(chat))
	hash := sha256.New()
	hash.Write([]byte(b.endpoint() + "\n"))
	hash.Write(body)
	likely, most := imageTokens(b.Model, images)
	worst := c.price.of(float64(len(body))+most, float64(tokens)) // a token is at least a byte
	return request{ticket{requestKey(hash.Sum(nil)), p.Name, len(repairs) / 2, len(body) + int(likely*bytesPerToken), tokens, worst}, body, images}
}

// reply is what the endpoint answered, and was paid for.
type reply struct {
	text, refusal, finish     string
	inputTokens, outputTokens int64
}

// cost is the worst case unless the server says otherwise.
func (r reply) cost(p Price, t ticket) float64 {
	if r.inputTokens <= 0 {
		return t.worst
	}
	return p.of(float64(r.inputTokens), float64(max(r.outputTokens, 0)))
}

// readReply reads a chat completion.
func (c *client) readReply(body []byte) (reply, error) {
	var completion struct {
		Choices []struct {
			Message struct{ Content, Refusal string }
			Finish  string `json:"finish_reason"`
		}
		Usage struct {
			Input  int64 `json:"prompt_tokens"`
			Output int64 `json:"completion_tokens"`
		}
	}
	if err := json.Unmarshal(body, &completion); err != nil {
		return reply{}, errors.New("the response is broken: " + err.Error())
	}
	if len(completion.Choices) == 0 {
		return reply{}, errors.New("the response holds no reply")
	}
	choice, usage := completion.Choices[0], completion.Usage
	if choice.Finish == "abort" || choice.Finish == "error" { // the server's fault, which must not be stored as the model's
		return reply{}, errors.New("the server broke off its reply")
	}
	return reply{c.redact(choice.Message.Content), c.redact(choice.Message.Refusal), c.redact(choice.Finish), usage.Input, usage.Output}, nil
}
