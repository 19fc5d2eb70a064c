// Package generate makes rows of a real size for benchmarks.
package generate

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
)

const pipeline = `
llm "teacher" { model = "rules" }
source "rows" { path = "rows.jsonl" }
extract "rows" { input = source.rows }
edges "rows" { input = extract.rows }
prune "rows" { input = edges.rows }
unfold "rows" { input = prune.rows }
`

// Project makes a folder with rows, and a pipeline p.hcl that takes them to traces
// by the rules. It must be called from the repository's root.
func Project(dir string, rows int) (inputBytes int64, err error) {
	g, err := newGenerator(filepath.Join("pipelines", "sample", "train.jsonl"))
	if err != nil {
		return 0, err
	}
	input := filepath.Join(dir, "rows.jsonl")
	if err := errors.Join(os.Mkdir(dir, 0o777), os.WriteFile(filepath.Join(dir, "p.hcl"), []byte(pipeline), 0o666), g.write(input, rows)); err != nil {
		return 0, err
	}
	info, err := os.Stat(input)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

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
	random          *rand.Rand
}

func newGenerator(samplePath string) (*generator, error) {
	text, err := os.ReadFile(samplePath)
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
	}
	return g, nil
}

func statements(text string) []string {
	return slices.DeleteFunc(strings.SplitAfter(text+" ", ". "), func(s string) bool { return !strings.HasSuffix(s, ". ") })
}

func (g *generator) row(number int) reasoning.Item {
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

// write makes a JSON Lines file.
func (g *generator) write(path string, rows int) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	buffer := bufio.NewWriterSize(file, 1<<20)
	encoder := dataset.JSONEncoder(buffer)
	for number := range rows {
		if err := encoder.Encode(g.row(number)); err != nil {
			return err
		}
	}
	return buffer.Flush()
}
