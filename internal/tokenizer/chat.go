package tokenizer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// chat is how a model's conversations are written down.
type chat struct {
	template  template
	variables map[string]any
	inParts   bool   // a turn is a list of images and texts, as for every model that sees
	lead      string // the space that the template puts between a prompt and its reply
	endOfTurn int32
	stopIDs   []int32
}

// Image is how a picture is written in a prompt: the chat template puts a
// placeholder, and the model reads a longer text in its place.
type Image struct{ Placeholder, Text string }

// Prompt returns the text and ids that ask the model to answer one user message,
// which opens with any images. The text has their placeholders. A special token
// that the message spells out stays plain text.
func (t *Tokenizer) Prompt(user string, images ...Image) (text string, ids []int32, err error) {
	text, err = t.chat.render(true, t.chat.turn("user", t.literal(user), len(images)))
	if err != nil {
		return "", nil, err
	}
	if len(images) > 0 && strings.Count(text, images[0].Placeholder) != len(images) {
		return "", nil, fmt.Errorf("the chat template does not write %s once for each image", images[0].Placeholder)
	}
	var expanded strings.Builder
	rest := text
	for _, image := range images {
		before, after, _ := strings.Cut(rest, image.Placeholder)
		expanded.WriteString(before + image.Text)
		rest = after
	}
	return unescape(text), t.encode(expanded.String() + rest), nil
}

// Special returns the id of a special token.
func (t *Tokenizer) Special(text string) (int32, error) {
	if _, token := t.special.find(text); token != nil && token.text == text {
		return token.id, nil
	}
	return 0, fmt.Errorf("the tokenizer has no special token %s", text)
}

// Bytes returns a token's part of what Decode gives. It may end inside a character.
func (t *Tokenizer) Bytes(id int32) []byte {
	if int(id) >= t.Size() {
		return nil
	}
	return []byte(t.texts[id])
}

// Reply returns the ids of the assistant's answer to a prompt, the end of its turn
// included. A special token that the text spells out stays plain text.
func (t *Tokenizer) Reply(text string) []int32 {
	return append(t.encode(t.chat.lead+t.literal(text)), t.chat.endOfTurn)
}

// StopIDs returns the ids that end a reply. The one that Reply ends in is always
// among them, even for a base model whose own settings leave it out.
func (t *Tokenizer) StopIDs() []int32 { return slices.Clone(t.chat.stopIDs) }

func (t *Tokenizer) literal(text string) string { return t.special.escape(validUTF8(text)) }

func (c *chat) turn(role, text string, images int) any {
	if !c.inParts {
		return map[string]any{"role": role, "content": text}
	}
	parts := slices.Repeat([]any{map[string]any{"type": "image"}}, images)
	return map[string]any{"role": role, "content": append(parts, map[string]any{"type": "text", "text": text})}
}

func (c *chat) render(openReply bool, turns ...any) (string, error) {
	variables := maps.Clone(c.variables)
	variables["messages"], variables["add_generation_prompt"] = turns, openReply
	return c.template.render(variables)
}

func (t *Tokenizer) loadChat(files *folder) (err error) {
	source := files.chatTemplate()
	if source == "" {
		return fmt.Errorf("the model has no chat template: use its instruct version, or add a %s", templateName)
	}
	if t.chat.template, err = compileTemplate(source); err != nil {
		return err
	}
	t.chat.variables, t.chat.inParts = templateVariables(files), files.modelConfig.Get("vision_config").IsObject()
	if err := t.frameReply(); err != nil {
		return err
	}
	t.chat.stopIDs, err = t.findStopIDs(files)
	return err
}

func templateVariables(files *folder) map[string]any {
	variables := map[string]any{
		"tools":           nil,
		"documents":       nil,
		"enable_thinking": false,         // Qwen3: a trace is reasoning already
		"date_string":     "26 Jul 2024", // Llama 3.1's default; 3.2 would put today's date in every prompt
	}
	for _, name := range []string{"bos_token", "eos_token", "pad_token", "unk_token"} {
		if token := files.namedToken(name); token != "" {
			variables[name] = token
		}
	}
	return variables
}

// frameReply finds what the template puts around a reply: any space before it,
// and the first special token after it.
func (t *Tokenizer) frameReply() error {
	const reply = "PathFinder's reply"
	c, question := &t.chat, t.chat.turn("user", "A question", 0)
	prompt, promptErr := c.render(true, question)
	text, err := c.render(false, question, c.turn("assistant", reply, 0))
	if err := cmp.Or(promptErr, err); err != nil {
		return err
	}
	before, after, _ := strings.Cut(text, reply)
	_, token := t.special.find(after)
	if token == nil {
		return errors.New("the chat template does not end the assistant's turn with a special token")
	}
	if c.endOfTurn = token.id; before == prompt+" " {
		c.lead = " "
	}
	return nil
}

func (t *Tokenizer) findStopIDs(files *folder) ([]int32, error) {
	var ids []int32
	for _, value := range files.eosIDs() {
		id, err := parseID(value)
		if err != nil || int(id) >= t.Size() {
			return nil, fmt.Errorf("eos_token_id %s is not one of the tokenizer's %d ids", value.Raw, t.Size())
		}
		ids = append(ids, id)
	}
	if eos := t.Encode(files.namedToken("eos_token")); len(ids) == 0 && len(eos) == 1 {
		ids = eos
	}
	if !slices.Contains(ids, t.chat.endOfTurn) {
		ids = append(ids, t.chat.endOfTurn)
	}
	return ids, nil
}
