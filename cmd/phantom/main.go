// Command phantom draws the synthetic visual sample: chest-like pictures with an
// opacity in one of four zones. Every row asks the same question with the same
// options, so only the picture tells the answer.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"image/png"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"pathfinder/reasoning"
)

type row struct {
	ID          string             `json:"id"`
	Source      string             `json:"source"`
	Kind        reasoning.Kind     `json:"kind"`
	Question    string             `json:"question"`
	Options     []reasoning.Option `json:"options,omitempty"`
	Answer      string             `json:"answer"`
	Description string             `json:"description,omitempty"`
	Images      []string           `json:"images"`
}

func main() {
	out := flag.String("out", "pipelines/sample/vqa", "the folder to write")
	train := flag.Int("train", 96, "how many pictures to train on")
	test := flag.Int("test", 48, "how many to test on; with a multiple of 16, shuffled.jsonl is exactly at chance")
	seed := flag.Uint64("seed", 1, "another seed draws other pictures")
	flag.Parse()
	log.SetFlags(0)
	if err := write(*out, *train, *test, *seed); err != nil {
		log.Fatal(err)
	}
}

func write(dir string, train, test int, seed uint64) error {
	if min(train, test) <= 0 || train%len(zones) != 0 || test%len(zones) != 0 {
		return fmt.Errorf("-train and -test must be multiples of %d, to balance the answers", len(zones))
	}
	if err := os.MkdirAll(filepath.Join(dir, "images"), 0o777); err != nil {
		return err
	}
	training, err := drawAll(dir, "train", train, rand.New(rand.NewPCG(seed, 0)))
	if err != nil {
		return err
	}
	testing, err := drawAll(dir, "test", test, rand.New(rand.NewPCG(seed, 1)))
	if err != nil {
		return err
	}
	return errors.Join(save(dir, "train", training), save(dir, "test", testing), save(dir, "shuffled", shuffled(testing)),
		save(dir, "report_train", reports(training[:train/4])), save(dir, "report_test", reports(testing[:test/4])))
}

var descriptions = []string{
	"A synthetic chest phantom with a %s opacity. The other zones are dark.",
	"This synthetic picture shows two dark lungs and a %s opacity, which is round and bright.",
	"There is a %s opacity in this synthetic chest phantom. The ribs are faint.",
}

func drawAll(dir, split string, count int, random *rand.Rand) (rows []row, _ error) {
	var options []reasoning.Option
	for i, z := range zones {
		options = append(options, reasoning.Option{Label: string(rune('A' + i)), Text: z.name})
	}
	for i, n := range random.Perm(count) {
		id, answer := fmt.Sprintf("%s-%03d", split, i+1), n%len(zones)
		var file bytes.Buffer
		if err := (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&file, draw(zones[answer], random)); err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(dir, "images", id+".png"), file.Bytes(), 0o666); err != nil {
			return nil, err
		}
		rows = append(rows, row{
			ID: id, Source: "pathfinder-phantom (synthetic)", Kind: reasoning.Choice,
			Question: "Where in the picture is the bright opacity?", Options: options, Answer: options[answer].Label,
			Description: fmt.Sprintf(descriptions[random.IntN(len(descriptions))], zones[answer].name),
			Images:      []string{"images/" + id + ".png"},
		})
	}
	return rows, nil
}

// shuffled deals the pictures out again, so that each answer meets each zone equally often.
func shuffled(rows []row) []row {
	byAnswer := map[int][]int{}
	for i, r := range rows {
		answer := int(r.Answer[0] - 'A')
		byAnswer[answer] = append(byAnswer[answer], i)
	}
	dealt := slices.Clone(rows)
	for answer, places := range byAnswer {
		for turn, i := range places {
			other := byAnswer[(answer+turn)%len(zones)][(turn+1)%len(places)]
			dealt[i].ID, dealt[i].Images, dealt[i].Description = "shuffled-"+rows[i].ID, rows[other].Images, ""
		}
	}
	return dealt
}

func save(dir, split string, rows []row) error {
	var lines bytes.Buffer
	for _, r := range rows {
		if err := json.NewEncoder(&lines).Encode(r); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, split+".jsonl"), lines.Bytes(), 0o666)
}
