package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"strings"

	"pathfinder/internal/processor"
	"pathfinder/internal/tokenizer"
	"pathfinder/reasoning"
)

// sample is the shipped questions, from the repository's root.
const sample = "pipelines/sample/train.jsonl"

// template is the prompt that j's questions are asked with.
func (j job) template() string {
	if j.Options == 0 && !j.Traces {
		return "{{.Question}}"
	}
	return reasoning.DefaultPrompt
}

// author turns questions into rows, as pf's stages will.
type author struct {
	*tokenizer.Tokenizer
	prompt *reasoning.Prompt
	images []tokenizer.Image // of each question
}

// writeQuestions fills j's rows with medical text.
func (j *job) writeQuestions(ctx context.Context, pf binary) (err error) {
	var a author
	if a.Tokenizer, err = tokenizer.Load(j.Model); err != nil {
		return err
	}
	if a.prompt, err = reasoning.ParsePrompt(j.template()); err != nil {
		return err
	}
	if j.Format != "" {
		_, layout, err := j.layOutImages()
		if err != nil {
			return err
		}
		a.images = append(a.images, layout.Image)
	}
	var items []traced
	if j.Traces {
		items, err = pf.teach(ctx, j.dir, len(j.Rows))
	} else {
		items, err = a.compose(j.work, len(j.Rows))
	}
	if err != nil {
		return err
	}
	for i, item := range items {
		r := &j.Rows[i]
		if r.traced = item; r.Image != "" {
			r.traced.Images = []string{r.Image}
		}
		if r.Question, r.Prompt, err = a.ask(item.Item); err != nil {
			return err
		}
		if j.Kind == sft {
			r.Reply = a.Reply(item.Trace)
		}
	}
	return nil
}

func (j job) layOutImages() (p *processor.Processor, layout processor.Layout, err error) {
	if p, err = processor.Load(j.Model, processor.Settings{}); err == nil {
		layout, err = p.Lay(imageWidth, imageHeight)
	}
	return p, layout, err
}

func (a author) ask(item reasoning.Item) (question string, tokens []int32, err error) {
	if question, err = a.prompt.Render(item); err == nil {
		_, tokens, err = a.Prompt(question, a.images...)
	}
	return question, tokens, err
}

// compose makes n of the sample's questions just as long as w asks, with the text of the others.
func (a author) compose(w work, n int) ([]traced, error) {
	file, err := os.ReadFile(sample)
	if err != nil {
		return nil, err
	}
	all, err := decodeLines[traced](file)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(t traced) bool { return t.Kind != reasoning.Choice })
	var words []string
	for _, t := range all {
		words = append(words, strings.Fields(t.Question+" "+t.Reasoning)...)
	}
	items := slices.Clone(all[:n])
	for i := range items {
		item, from := &items[i], words[i*len(words)/(2*n):]
		item.Options = slices.Clone(item.Options)
		for next := len(item.Options); next < w.Options; next++ {
			item.Options = append(item.Options, reasoning.Option{Label: string(rune('A' + next)), Text: all[n+i+next].Options[0].Text})
		}
		own := ""
		if w.Options > 0 {
			own = " " + item.Question
		}
		err := fill(from, w.Prompt, func(text string) int {
			item.Question = text + own
			_, tokens, _ := a.ask(item.Item) // the caller asks again
			return len(tokens)
		})
		if err == nil && w.Kind == sft {
			err = fill(from, w.Completion, func(text string) int {
				item.Trace = text
				return len(a.Reply(text))
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}

// fill tries runs of words until one makes just so many tokens. That one is tried last.
func fill(words []string, tokens int, try func(text string) int) error {
	for start := range min(100, len(words)) {
		run := words[start:min(start+tokens, len(words))]
		n := sort.Search(len(run), func(n int) bool { return try(strings.Join(run[:n], " ")) >= tokens })
		if n > 0 && try(strings.Join(run[:n], " ")) == tokens {
			return nil
		}
	}
	return fmt.Errorf("no text makes %d tokens", tokens)
}

func decodeLines[T any](lines []byte) (all []T, _ error) {
	for decoder := json.NewDecoder(bytes.NewReader(lines)); ; {
		var next T
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, next)
	}
}
