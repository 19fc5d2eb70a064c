package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pathfinder/internal/picture"
)

const sample = "../../pipelines/sample/vqa"

func read(t *testing.T, path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func brightestZone(t *testing.T, file []byte) int {
	img, err := picture.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	quarters := picture.Resize(img, 2, 2, picture.Bicubic).Pix
	levels := []byte{quarters[0], quarters[4], quarters[8], quarters[12]}
	return slices.Index(levels, slices.Max(levels))
}

func TestTheSampleIsOursAndItsAnswersAreInThePictures(t *testing.T) {
	fresh := t.TempDir()
	if err := write(fresh, 96, 48, 1); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][4][4]int{ // by answer, and by what the picture shows
		"train.jsonl":    {{0: 24}, {1: 24}, {2: 24}, {3: 24}},
		"test.jsonl":     {{0: 12}, {1: 12}, {2: 12}, {3: 12}},
		"shuffled.jsonl": {{3, 3, 3, 3}, {3, 3, 3, 3}, {3, 3, 3, 3}, {3, 3, 3, 3}},
	} {
		if !bytes.Equal(read(t, fresh, name), read(t, sample, name)) {
			t.Errorf("%s is out of date: go run ./cmd/phantom", name)
		}
		var got [4][4]int
		for line := range bytes.Lines(read(t, sample, name)) {
			var r row
			if err := json.Unmarshal(line, &r); err != nil {
				t.Fatal(err)
			}
			got[r.Answer[0]-'A'][brightestZone(t, read(t, sample, r.Images[0]))]++
		}
		if got != want {
			t.Errorf("%s has %v, want %v", name, got, want)
		}
	}
}
