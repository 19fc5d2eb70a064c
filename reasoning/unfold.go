package reasoning

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Paragraph is a teacher's prose for one path, around placeholders for its nodes.
type Paragraph struct {
	Option string `json:"option"`
	Text   string `json:"text"`
}

// Placeholder is how a paragraph names a node.
func Placeholder(node int) string { return "{" + strconv.Itoa(node) + "}" }

var (
	placeholder = regexp.MustCompile(`\{+ ?(\d{1,6}) ?\}+`)
	unseen      = regexp.MustCompile(`the (?:provided |given |image |image's )?(?:description|reference)\b(?: (?:of|range|value|interval|standard|group|point|level|line|plane))?`)
)

// CitesUnseen reports whether text speaks of the description or the reference,
// which the policy will not have. "The reference range" does not.
func CitesUnseen(text string) bool {
	text = strings.ToLower(text)
	if !strings.Contains(text, "description") && !strings.Contains(text, "reference") {
		return false
	}
	return slices.ContainsFunc(unseen.FindAllString(text, -1), func(found string) bool {
		return strings.HasSuffix(found, "description") || strings.HasSuffix(found, "reference")
	})
}

// Unfold writes the trace of a pruned graph that passes Check. Every trace that
// it returns has been scored, and earns every reward in full.
func Unfold(item Item, g *Graph, paragraphs []Paragraph) (string, error) {
	var trace strings.Builder
	var problems []error
	for _, path := range g.Paths {
		at := slices.IndexFunc(paragraphs, func(p Paragraph) bool { return namesLabel(p.Option, path.Option) })
		if at < 0 {
			problems = append(problems, fmt.Errorf("option %s has no paragraph", path.Option))
			continue
		}
		filled, err := g.fill(paragraphs[at].Text, path, item.Kind)
		if err != nil {
			problems = append(problems, fmt.Errorf("the paragraph for option %s %w", path.Option, err))
		}
		trace.WriteString(filled + "\n\n")
	}
	if len(problems) > 0 {
		return "", errors.Join(problems...)
	}
	if item.Kind == Report {
		trace.WriteString(tagged("Final Report", " "+oneLine(item.Answer)+" "))
	} else {
		trace.WriteString(tagged(answerTag, ShortAnswer(item, g)))
	}

	s := Score(item, g, trace.String(), DefaultWeights)
	if s.Step == nil {
		return "", errors.New("the graph has no paths")
	}
	if min(*s.Step, s.Branch, *s.Depth, s.Accuracy) < 1 {
		return "", fmt.Errorf("the trace does not earn full reward: step %.2f, branch %.2f, depth %.2f, accuracy %.0f",
			*s.Step, s.Branch, *s.Depth, s.Accuracy)
	}
	return trace.String(), nil
}

// fill tags each node of the path where its turn comes. Any other placeholder
// becomes plain text, and a verdict that is missing is added.
func (g *Graph) fill(text string, path Path, kind Kind) (string, error) {
	text = oneLine(withoutMarkers(text))
	if CitesUnseen(text) {
		return "", errors.New("speaks of a description or a reference, which the reader will not have")
	}
	var filled strings.Builder
	due, at := path.Nodes, 0
	for _, m := range placeholder.FindAllStringSubmatchIndex(text, -1) {
		id, _ := strconv.Atoi(text[m[2]:m[3]]) // six digits at most
		if id >= len(g.Nodes) {
			return "", fmt.Errorf("uses %s, which is no node", Placeholder(id))
		}
		filled.WriteString(Escape(text[at:m[0]]))
		at = m[1]
		switch node := g.Nodes[id]; {
		case len(due) == 0 || due[0] != id:
			filled.WriteString(Escape(node.Text))
		case len(due) == 1:
			filled.WriteString(g.verdictTag(path, kind))
			due = nil
		default:
			filled.WriteString(tagged(mentionTag(node.Type), node.Text))
			due = due[1:]
		}
	}
	filled.WriteString(Escape(text[at:]))
	switch {
	case len(due) > 1:
		return "", fmt.Errorf("must use the placeholders of the nodes %v in that order, and lacks %s", path.Nodes, Placeholder(due[0]))
	case len(due) == 1:
		return strings.TrimSuffix(filled.String(), ".") + ". So " + g.verdictTag(path, kind) + ".", nil
	}
	return filled.String(), nil
}

func (g *Graph) verdictTag(path Path, kind Kind) string {
	text := g.end(path).Text
	if kind == Choice {
		text = "option " + path.Option + ": " + text
	}
	return tagged(string(path.Verdict), text)
}

func tagged(name, text string) string { return "<" + name + ">" + Escape(text) + "</" + name + ">" }
