package config

import (
	"fmt"
	"slices"
	"strings"

	"pathfinder/internal/stage"
)

// DOT draws the pipeline for Graphviz. Rows flow along solid lines; a model or a
// service is joined by a dashed one, which has the setting's name.
func (p Pipeline) DOT() string {
	shapes := [...]string{stage.Serves: "hexagon", stage.Reads: "cylinder", stage.Maps: "box", stage.Batches: "box", stage.Trains: "ellipse"}
	var text strings.Builder
	text.WriteString("digraph pipeline {\n  rankdir=LR\n")
	for _, b := range p {
		fmt.Fprintf(&text, "  %q [shape=%s]\n", b.Address(), shapes[b.Kind.Role])
	}
	for _, e := range p.edges() {
		fmt.Fprintf(&text, "  %q -> %q", e.from.Address(), e.to.Address())
		if e.setting != "" {
			fmt.Fprintf(&text, " [style=dashed, label=%q]", e.setting)
		}
		text.WriteByte('\n')
	}
	return text.String() + "}\n"
}

var mermaidEscapes = strings.NewReplacer(`"`, "#quot;", "#", "#35;", "<", "#lt;", ">", "#gt;")

// Mermaid draws the same as [Pipeline.DOT], as a Mermaid flowchart.
func (p Pipeline) Mermaid() string {
	shapes := [...]string{stage.Serves: `{{"%s"}}`, stage.Reads: `[("%s")]`, stage.Maps: `["%s"]`, stage.Batches: `["%s"]`, stage.Trains: `(["%s"])`}
	var text strings.Builder
	text.WriteString("flowchart LR\n")
	for i, b := range p {
		fmt.Fprintf(&text, "  n%d"+shapes[b.Kind.Role]+"\n", i, mermaidEscapes.Replace(b.Address()))
	}
	for _, e := range p.edges() {
		arrow := "-->"
		if e.setting != "" {
			arrow = "-.->|" + e.setting + "|"
		}
		fmt.Fprintf(&text, "  n%d %s n%d\n", slices.Index(p, e.from), arrow, slices.Index(p, e.to))
	}
	return text.String()
}

// edge is one block's reference to another.
type edge struct {
	from, to *Block
	setting  string // empty for an input
}

func (p Pipeline) edges() (edges []edge) {
	for _, b := range p {
		for _, input := range b.Inputs {
			edges = append(edges, edge{input, b, ""})
		}
		for _, m := range b.Models {
			if m.From != nil {
				edges = append(edges, edge{m.From, b, m.Setting})
			}
		}
		for _, s := range b.Services {
			edges = append(edges, edge{s.Block, b, s.Setting})
		}
	}
	return edges
}
