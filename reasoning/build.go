package reasoning

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file and build_paths.go turn what a teacher says into a graph. They mend what
// code can mend; their errors are written for the teacher, who gets them back.

// Candidate is an option with its verdict. For an open item or a report it is a
// hypothesis that stands in for an option, and is never shown to the policy.
type Candidate struct {
	Label   string  `json:"label"`
	Text    string  `json:"text"`
	Verdict Verdict `json:"verdict"`
}

// Candidates returns a choice item's options with their verdicts.
func (item Item) Candidates() []Candidate {
	candidates := make([]Candidate, len(item.Options))
	for i, option := range item.Options {
		candidates[i] = Candidate{option.Label, option.Text, verdictIf(option.Label == item.Answer)}
	}
	return candidates
}

func verdictIf(supported bool) Verdict {
	if supported {
		return Support
	}
	return Refute
}

// Teachable says why no trace can be built for the item, or returns nil.
func (item Item) Teachable() error {
	switch {
	case item.Kind != Choice && item.Kind != Open && item.Kind != Report:
		return fmt.Errorf("graphs are built for choice, open and report items, not for kind %q", item.Kind)
	case strings.TrimSpace(item.Answer) == "", item.Kind != Choice && Fold(item.Answer) == "":
		return errors.New("the item has no answer to reason towards")
	case item.Kind == Choice && !slices.ContainsFunc(item.Options, func(o Option) bool { return o.Label == item.Answer }):
		return fmt.Errorf("the answer %q is not the label of an option", item.Answer)
	}
	return nil
}

// Hypothesis is a possible answer to an open item, or finding in a report, as a teacher gives it.
type Hypothesis struct {
	Text    string `json:"text"`
	Correct bool   `json:"correct"`
}

// maxCandidates keeps a trace short, and its labels letters.
const maxCandidates = 10

// NewCandidates labels an item's hypotheses, in a shuffle seeded by the question.
// An open item supports one, which is its answer if that is short; a report any number.
func NewCandidates(item Item, hypotheses []Hypothesis) ([]Candidate, error) {
	if item.Kind != Report {
		isCorrect := func(h Hypothesis) bool { return h.Correct }
		correct := []Hypothesis{{item.Answer, true}}
		if !IsShort(item.Answer) {
			correct = slices.DeleteFunc(slices.Clone(hypotheses), func(h Hypothesis) bool { return !h.Correct })
		}
		if len(correct) != 1 || Fold(correct[0].Text) == "" || !IsShort(correct[0].Text) {
			return nil, errors.New("exactly one hypothesis must be correct, and state the answer in a few words")
		}
		hypotheses = slices.Concat(correct, slices.DeleteFunc(slices.Clone(hypotheses), isCorrect))
	}
	var candidates []Candidate
	seen := map[string]bool{"": true}
	for _, h := range hypotheses {
		if id := identity(h.Text); !seen[id] && len(candidates) < maxCandidates {
			seen[id] = true
			candidates = append(candidates, Candidate{Text: oneLine(h.Text), Verdict: verdictIf(h.Correct)})
		}
	}
	if len(candidates) == 0 {
		return nil, errors.New("there is no hypothesis")
	}
	slices.SortFunc(candidates, func(a, b Candidate) int {
		x, y := sha256.Sum256([]byte(item.Question+a.Text)), sha256.Sum256([]byte(item.Question+b.Text))
		return bytes.Compare(x[:], y[:])
	})
	for i := range candidates {
		candidates[i].Label = string(rune('A' + i))
	}
	return candidates, nil
}

// Where an entity comes from.
const (
	FromQuestion  = "question"
	FromImage     = "image" // or its description
	FromReasoning = "reasoning"
)

// Entity is a node as a teacher gives it.
type Entity struct {
	Text   string `json:"text"`
	Type   string `json:"type"`
	Origin string `json:"origin" enum:"question,image,reasoning"`
}

// NewNodes numbers the entities, merges doubles, and adds a node for each
// candidate. Texts with the same words are doubles, as a mention of either
// would tie; an entity that doubles a candidate is that candidate.
func NewNodes(entities []Entity, candidates []Candidate) ([]Node, error) {
	seen := map[string]bool{"": true}
	for _, c := range candidates {
		seen[identity(c.Text)] = true
	}
	nodes := make([]Node, 0, len(entities)+len(candidates))
	for _, e := range entities {
		id := identity(e.Text)
		if seen[id] {
			continue
		}
		seen[id] = true
		origin := tagName(e.Origin)
		if origin != FromQuestion && origin != FromImage {
			origin = FromReasoning
		}
		nodes = append(nodes, Node{len(nodes), oneLine(e.Text), mentionTag(e.Type), origin})
	}
	if len(nodes) == 0 {
		return nil, errors.New("there is no entity besides the options")
	}
	for _, c := range candidates {
		nodes = append(nodes, Node{len(nodes), oneLine(c.Text), optionType, optionType})
	}
	return nodes, nil
}

func identity(text string) string { return strings.Join(newWordSet(text), " ") }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// mentionTag returns a type in a form that a trace will read as a mention.
func mentionTag(nodeType string) string {
	name := tagName(nodeType)
	reserved := verdictOf(name) != "" || name == answerTag || name == reportTag || name == thinkTag || name == optionType
	if name == "" || reserved || len(name) > maxMarker/2 {
		return "fact"
	}
	return name
}
