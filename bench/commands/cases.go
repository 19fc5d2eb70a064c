package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
)

const samplePath = "pipelines/sample/train.jsonl"

// The mean sizes of a Medbullets row, in bytes.
const (
	questionBytes    = 900
	explanationBytes = 2800
)

// generator pads the sample's short questions to a real size with sentences from
// the others, so that the rules meet prose, and no two rows are alike.
type generator struct {
	samples         []reasoning.Item
	findings, facts []string // the sentences of all the questions, and of all the explanations
	words           []string // of both, as often as they have them
	random          *rand.Rand
}

func newGenerator(path string) (*generator, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("run this from the repository's root: %w", err)
	}
	g := &generator{random: rand.New(rand.NewPCG(1, 2))}
	for line := range strings.Lines(string(text)) {
		var item reasoning.Item
		if err := json.Unmarshal([]byte(line), &item); err != nil {
			return nil, err
		}
		g.samples = append(g.samples, item)
		g.findings = append(g.findings, statements(item.Question)...)
		g.facts = append(g.facts, statements(item.Reasoning)...)
		g.words = append(g.words, strings.Fields(item.Question+" "+item.Reasoning)...)
	}
	return g, nil
}

func statements(text string) []string {
	return slices.DeleteFunc(strings.SplitAfter(text+" ", ". "), func(s string) bool { return !strings.HasSuffix(s, ". ") })
}

func (g *generator) clinicalCase(number int) reasoning.Item {
	item := g.samples[g.random.IntN(len(g.samples))]
	item.ID = fmt.Sprint("row-", number)
	vitals := fmt.Sprintf("In record %d, the blood pressure is %d/%d mmHg and the pulse is %d/min. ",
		number, 90+g.random.IntN(90), 50+g.random.IntN(50), 50+g.random.IntN(80))
	item.Question = g.pad(vitals, g.findings, questionBytes-len(item.Question)) + item.Question
	item.Reasoning = strings.TrimSpace(g.pad(item.Reasoning+" ", g.facts, explanationBytes))
	return item
}

// pad adds sentences to text until it has from a half to one and a half of a mean size.
func (g *generator) pad(text string, sentences []string, mean int) string {
	size := int(float64(mean) * (0.5 + g.random.Float64()))
	for len(text) < size {
		text += sentences[g.random.IntN(len(sentences))]
	}
	return text
}

func (g *generator) writeCases(out io.Writer, rows int) error {
	encoder := dataset.JSONEncoder(out)
	for number := range rows {
		if err := encoder.Encode(g.clinicalCase(number)); err != nil {
			return err
		}
	}
	return nil
}
