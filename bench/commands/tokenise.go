package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/sourcegraph/conc/iter"

	"pathfinder/bench/internal/process"
	"pathfinder/internal/hub"
	"pathfinder/internal/tokenizer"
	"pathfinder/reasoning"
)

const (
	tokenizerModel = "HuggingFaceTB/SmolLM2-135M-Instruct"
	sharedData     = "../shared/data"
)

var realSets = []string{
	"medbullets/medbullets_op4.csv", "medqa/4_options/phrases_no_exclude_test.jsonl", "medmcqa/dev.json",
	"medxpertqa/MedXpertQA_test.jsonl", "pubmedqa/ori_pqal.json", "medical_o1/demo_data.json", "mmlu_pro_health/test.jsonl",
}

// tokenise has no command of its own, so it is timed here, as sft and grpo do it. Each side
// starts cold, and meets each text once: generated ones would flatter a cache of words.
func (t *trial) tokenise() error {
	if _, err := os.Stat(sharedData); err != nil {
		fmt.Fprintln(os.Stderr, "Tokenising is skipped, for want of real text:", err)
		return nil
	}
	texts, err := t.realTexts()
	if err != nil {
		return err
	}
	model, err := hub.Model(context.Background(), tokenizerModel, nil)
	if err != nil {
		return err
	}
	start := time.Now()
	tok, err := tokenizer.Load(model.Dir)
	if err != nil {
		return err
	}
	loaded := time.Now()
	ids := iter.Map(texts, func(text *string) []int32 { return tok.Encode(*text) })
	encoding := time.Since(loaded)

	err = t.create("tokens.json", func(out io.Writer) error {
		return json.NewEncoder(out).Encode(map[string]any{"texts": texts, "ids": ids})
	})
	if err != nil {
		return err
	}
	theirs, err := t.peer("tokenise", filepath.Join(model.Dir, tokenizer.SpecName), "tokens.json")
	if err != nil {
		return err
	}
	var goal target
	if t.rows >= large {
		goal.speedUp = 2
		t.add(line{what: "loading SmolLM2's tokenizer", Usage: process.Usage{Wall: loaded.Sub(start)}, peer: "tokenizers", peerSeconds: theirs[0]})
	}
	t.add(line{"tokenising real questions and explanations", len(texts), process.Usage{Wall: encoding}, "tokenizers", theirs[1], goal})
	return nil
}

// realTexts returns a text for each row, or as many as there are.
func (t *trial) realTexts() (texts []string, _ error) {
	for _, set := range realSets {
		printed, _, err := process.Run(exec.Command(t.binary, "show", "--json", filepath.Join(sharedData, set)))
		if err != nil {
			return nil, err
		}
		for line := range bytes.Lines(printed) {
			var item reasoning.Item
			if err := json.Unmarshal(line, &item); err != nil {
				return nil, err
			}
			if texts = append(texts, item.Question+"\n"+item.Reasoning); len(texts) == t.rows {
				return texts, nil
			}
		}
	}
	return texts, nil
}
