package export

import (
	"maps"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
)

// The formats that are chosen when none is named.
const (
	defaultForTraces = "messages"
	defaultForOthers = "trl-grpo"
	llamaFactory     = "llama-factory"
)

// format lays out a row, apart from its id and images.
type format struct {
	needsTrace bool
	fields     func(r row, prompt string) dataset.Object
}

type turn struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func user(text string) turn      { return turn{"user", text} }
func assistant(text string) turn { return turn{"assistant", text} }

// LLaMA-Factory counts these marks in a conversation, and stops unless each has its file.
var unmark = strings.NewReplacer("<image>", "<image >", "<video>", "<video >", "<audio>", "<audio >")

var formats = map[string]format{
	defaultForTraces: {true, func(r row, prompt string) dataset.Object {
		return dataset.Object{{Name: "messages", Value: []turn{user(prompt), assistant(*r.Trace)}}}
	}},
	llamaFactory: {true, func(r row, prompt string) dataset.Object {
		marks := strings.Repeat("<image>", len(r.Images))
		return dataset.Object{{Name: "messages", Value: []turn{user(marks + unmark.Replace(prompt)), assistant(unmark.Replace(*r.Trace))}}}
	}},
	"trl-sft": {true, func(r row, prompt string) dataset.Object { // in which form TRL learns only the trace, as sft does
		return dataset.Object{{Name: "prompt", Value: []turn{user(prompt)}}, {Name: "completion", Value: []turn{assistant(*r.Trace)}}}
	}},
	defaultForOthers: {false, func(r row, prompt string) dataset.Object { // with all that pf score reads
		g := r.Graph
		if g == nil {
			g = &reasoning.Graph{}
		}
		return dataset.Object{
			{Name: "prompt", Value: []turn{user(prompt)}},
			{Name: "kind", Value: r.Kind}, {Name: "question", Value: r.Question}, {Name: "options", Value: list(r.Options)}, {Name: "answer", Value: r.Answer},
			{Name: "nodes", Value: g.Nodes}, {Name: "edges", Value: g.Edges}, {Name: "paths", Value: g.Paths},
		}
	}},
}

// Formats lists their names.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// list is never null in JSON.
func list[T any](items []T) []T { return append([]T{}, items...) }
