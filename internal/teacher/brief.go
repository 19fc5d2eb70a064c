package teacher

import (
	"encoding/json"
	"strings"

	"pathfinder/reasoning"
)

// Brief is what a model is shown of a row. As JSON, an item's text cannot pass
// for instructions. It has no id, so that rows which are alike share a reply.
type Brief struct {
	Question    string                `json:"question"`
	Options     []reasoning.Candidate `json:"options,omitempty"`
	Answer      string                `json:"answer,omitempty"` // of an open item
	Report      string                `json:"report,omitempty"`
	Description string                `json:"image_description,omitempty"`
	Reasoning   string                `json:"reference_reasoning,omitempty"`
	Nodes       []reasoning.Node      `json:"nodes,omitempty"`
	Paths       []BriefPath           `json:"paths,omitempty"`

	images []string // sent beside the text, with no names
}

// BriefPath is a path, spelled out.
type BriefPath struct {
	ID     int    `json:"id"`
	Option string `json:"option"`
	Chain  string `json:"chain"` // {0} fever -derive-> {3} infection -support-> {5} Sepsis
}

// NewBrief shows an item and the options that are to be reasoned about.
func NewBrief(item reasoning.Item, candidates []reasoning.Candidate) Brief {
	b := Brief{Question: item.Question, Options: candidates, Description: item.Description, Reasoning: item.Reasoning, images: item.Images}
	switch item.Kind {
	case reasoning.Open:
		b.Answer = item.Answer
	case reasoning.Report:
		b.Report = item.Answer
	}
	return b
}

// WithPaths also shows a graph's paths.
func (b Brief) WithPaths(g *reasoning.Graph) Brief {
	for i, path := range g.Paths {
		var chain strings.Builder
		for j, id := range path.Nodes {
			if j > 0 {
				chain.WriteString(" -" + g.Relation(path.Nodes[j-1], id) + "-> ")
			}
			chain.WriteString(reasoning.Placeholder(id) + " " + g.Nodes[id].Text)
		}
		b.Paths = append(b.Paths, BriefPath{i, path.Option, chain.String()})
	}
	return b
}

func (b Brief) encode() (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(b)
	return text.String(), err
}
