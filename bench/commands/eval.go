package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
)

const evalPipeline = `
source "responses" { path = "rows.jsonl" }
eval "final" { input = source.responses }
`

// benchmarkRows is the slowest size: the largest that is resampled.
const benchmarkRows = 5000

// eval times the stage on two models' responses, beside SciPy taking the same intervals
// from the scores. Ours also reads and scores the responses, and makes every split and table.
func (t *trial) eval() error {
	if err := errors.Join(t.writePipeline(evalPipeline), t.create("rows.jsonl", t.writeResponses)); err != nil {
		return err
	}
	if _, err := t.runPipeline("ran", "--target", "source.responses"); err != nil {
		return err
	}
	usage, err := t.runPipeline("ran")
	if err != nil {
		return err
	}
	theirs, err := t.peer("intervals", "out/eval.final")
	if err != nil {
		return err
	}
	var goal target
	if t.rows >= large {
		goal.speedUp = 2
	}
	t.add(line{"`eval` of two models", t.rows, usage, "SciPy", theirs[0], goal})
	return nil
}

func (t *trial) writeResponses(out io.Writer) error {
	options := []reasoning.Option{{Label: "A", Text: "gout"}, {Label: "B", Text: "lupus"}, {Label: "C", Text: "sepsis"}, {Label: "D", Text: "trauma"}}
	encoder := dataset.JSONEncoder(out)
	for i := range t.rows {
		var trace strings.Builder
		for _, label := range "ABCD"[:1+t.random.IntN(4)] {
			fmt.Fprintf(&trace, "The <finding>sign %d</finding> is typical of it. With <fact>its course</fact>, we <refute>option %c</refute>.\n\n", i, label)
		}
		err := encoder.Encode(map[string]any{
			"id": strconv.Itoa(i / 2), "source": fmt.Sprint("set", i/2/benchmarkRows), "model": []string{"base", "tuned"}[i%2],
			"kind": "choice", "question": fmt.Sprintf("What does case %d show?", i/2), "options": options, "answer": "A",
			"response": fmt.Sprintf("%s<answer>%c</answer>", &trace, 'A'+t.random.IntN(3-i%2)),
		})
		if err != nil {
			return err
		}
	}
	return nil
}
