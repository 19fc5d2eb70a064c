package overlap

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"testing"

	"pathfinder/reasoning"
)

func readShared(t *testing.T, path string) []byte {
	data, err := os.ReadFile("../../../shared/data/" + path)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("skipping: there is no ../shared/data/%s beside the checkout", path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func readItems(t *testing.T, path string) (items []reasoning.Item) {
	for line := range bytes.Lines(readShared(t, path)) {
		var row struct {
			Question, Opa, Opb, Opc, Opd string
			Options                      map[string]string
		}
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		if row.Options == nil {
			row.Options = map[string]string{"A": row.Opa, "B": row.Opb, "C": row.Opc, "D": row.Opd}
		}
		it := reasoning.Item{Question: row.Question}
		for label, text := range row.Options {
			it.Options = append(it.Options, reasoning.Option{Label: label, Text: text})
		}
		items = append(items, it)
	}
	return items
}

// MedAgentsBench copies questions from the test splits word for word, so their text says which overlap.
func TestMedAgentsBenchIsFoundInItsSources(t *testing.T) {
	training := append(readItems(t, "medagentsbench/medqa/test_hard.jsonl"), readItems(t, "medagentsbench/medmcqa/test_hard.jsonl")...)
	x, copied := trained(t, t.TempDir(), t.TempDir(), training...), map[string]bool{}
	for _, it := range training {
		copied[it.Question] = true
	}
	// MedMCQA also asks two of them again, in other words.
	reworded := regexp.MustCompile(`^In carrier base gutta|^Major aim of phase 1`)
	for _, path := range []string{"medqa/4_options/phrases_no_exclude_test.jsonl", "medqa/test.jsonl", "medmcqa/dev.json"} {
		items, found := readItems(t, path), 0
		for _, it := range items {
			seen := *x.Find(it).Overlap
			if seen {
				found++
			}
			if seen != (copied[it.Question] || reworded.MatchString(it.Question)) {
				t.Errorf("%s: seen is %v for %.200q %v", path, seen, it.Question, it.Options)
			}
		}
		if t.Logf("%s: %d of %d", path, found, len(items)); found == 0 {
			t.Error("nothing is found")
		}
	}
}

func TestVQARADTestsOnItsTrainingImages(t *testing.T) {
	read := func(name string) (items []reasoning.Item) {
		var rows []struct {
			Question string
			Image    string `json:"image_name"`
		}
		if err := json.Unmarshal(readShared(t, "vqa_rad/"+name), &rows); err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			items = append(items, reasoning.Item{Question: row.Question, Images: []string{row.Image}})
		}
		return items
	}
	x, test := trained(t, t.TempDir(), t.TempDir(), read("trainset.json")...), read("testset.json")
	items, images := 0, 0
	for _, it := range test {
		seen := x.Find(it)
		if *seen.Overlap {
			items++
		}
		if *seen.ImageOverlap {
			images++
		}
	}
	if t.Logf("of %d: %d items, %d images", len(test), items, images); images != len(test) || items == 0 || items > len(test)/2 {
		t.Error("want every image, and some of the items")
	}
}
