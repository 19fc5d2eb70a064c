package overlap

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pathfinder/reasoning"
)

// item reads "question | option | option @ image".
func item(text string) (it reasoning.Item) {
	text, image, _ := strings.Cut(text, " @ ")
	parts := strings.Split(text, " | ")
	it.Question, it.Images = parts[0], strings.Fields(image)
	for i, option := range parts[1:] {
		it.Options = append(it.Options, reasoning.Option{Label: string(rune('A' + i)), Text: option})
	}
	return it
}

type failer interface{ Fatal(...any) }

func trained(t failer, dir, parent string, items ...reasoning.Item) *Index {
	if err := Record(dir, parent, items); err != nil {
		t.Fatal(err)
	}
	x, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return x
}

const (
	vignette = "A 58-year-old man comes to the physician because of crushing chest pain that began during breakfast and spreads to his left arm. " +
		"He smokes daily and takes metformin. Examination shows sweating, pallor and faint heart sounds. What is the most likely diagnosis?"
	diagnoses = " | Myocardial infarction | Pericarditis | Aortic dissection | Pulmonary embolism"
	vitamins  = " | Vitamin A | Vitamin C | Vitamin D | Vitamin K"
)

func TestWhatCountsAsTheSameItem(t *testing.T) {
	x := trained(t, t.TempDir(), t.TempDir(), item(vignette+diagnoses), item("Which vitamin is lacking in scurvy?"+vitamins),
		item("Is the left lung larger than the right lung? | yes | no @ a.png"), item("Where is the mass? @ b.png"),
		item("Which holds the mass? | left kidney | liver | spleen | pancreas"), item("图片中左肺是否正常? @ c.png"))
	for text, want := range map[string]bool{
		vignette + diagnoses: true,
		strings.NewReplacer("comes to the physician", "presents to his doctor", "What is", "Which of the following is").Replace(vignette) + diagnoses: true,
		vignette + " | pulmonary embolism. | Aortic dissection | Myocardial infarction | Pericarditis":                                                true,
		vignette + diagnoses + " | Pneumothorax":                                             true,
		vignette + strings.Replace(diagnoses, "Peri", "Acute myo", 1):                        false,
		vignette + strings.Replace(diagnoses, "Pericarditis", "Pericardial inflammation", 1): true,
		"In scurvy, which of the following vitamins is lacking" + vitamins:                   true,
		"In this image, is the left lung larger than the right? | no | yes @ a.png":          true,
		"左肺是否正常? @ c.png":                                                                    true,

		strings.Replace(vignette, "left", "right", 1) + diagnoses:          false,
		strings.Replace(vignette, "58", "23", 1) + diagnoses:               false,
		strings.Replace(vignette, "most", "least", 1) + diagnoses:          false,
		strings.Replace(vignette, "smokes", "never smokes", 1) + diagnoses: false,
		vignette + " | Aspirin | Heparin | Surgery | Ibuprofen":            false,
		vignette: false,
		"Which vitamin is lacking in rickets?" + vitamins:                  false,
		"Is the right lung larger than the left lung? | yes | no @ a.png":  false,
		"Is the left lung smaller than the right lung? | yes | no @ a.png": false,
		"Is the left lung larger than the right lung? | yes | no @ b.png":  false,
		"Where is the mass?":        false,
		"What is the mass? @ b.png": false,
		"Which holds the mass? | right kidney | liver | spleen | pancreas": false,
		"图片中右肺是否正常? @ c.png":                                               false,
	} {
		seen := x.Find(item(text))
		if *seen.Overlap != want || *seen.ImageOverlap != strings.Contains(text, "@") {
			t.Errorf("%q: item %v, image %v", text, *seen.Overlap, *seen.ImageOverlap)
		}
	}
	if *x.Find(item("Where is the mass? @ d.png")).ImageOverlap {
		t.Error("a new image counts as seen")
	}
}

func TestARecordCoversAncestorsAndHoldsNoText(t *testing.T) {
	base, first, second := t.TempDir(), t.TempDir(), t.TempDir()
	old, recent := item(vignette+diagnoses), item("Which vitamin is lacking in scurvy?"+vitamins)
	if x, err := Open(base); err != nil || x.Find(old) != (Seen{}) {
		t.Errorf("a model with no record is not unknown: %v", err)
	}
	if *trained(t, first, base, old).Find(recent).Overlap {
		t.Error("the first model has seen the second's item")
	}
	if x := trained(t, second, first, recent); !*x.Find(old).Overlap || !*x.Find(recent).Overlap {
		t.Error("the second model lacks an item")
	}
	path := filepath.Join(second, File)
	data, _ := os.ReadFile(path)
	if words := strings.FieldsFunc(string(data), func(r rune) bool { return r < 'A' || strings.ContainsRune("[]{}", r) }); !slices.Equal(
		slices.Compact(slices.Sorted(slices.Values(words))), []string{"fixed", "format", "images", "items", "null", "options", "words"}) {
		t.Errorf("the record holds %q", words)
	}
	for content, want := range map[string]string{`{"format":2,"items":0}`: "has format 2", `{"format":1,"items":[{"words":[5000]}]}`: "damaged", "": "damaged"} {
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(second); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", content, err)
		}
	}
}

func TestTheIndexFindsWhatAFullSearchDoes(t *testing.T) {
	dir, none := t.TempDir(), t.TempDir()
	vocabulary := strings.Fields(strings.ToLower(vignette + diagnoses))
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.Permutation(vocabulary).Draw(t, "words")
		words = slices.DeleteFunc(words, func(w string) bool { return slices.Contains([]string{"58-year-old", "man", "left", "|"}, w) })
		window := rapid.Custom(func(t *rapid.T) reasoning.Item {
			return reasoning.Item{Question: strings.Join(words[rapid.IntRange(0, 8).Draw(t, "from"):rapid.IntRange(8, len(words)).Draw(t, "to")], " ")}
		})
		x, asked := trained(t, dir, none, rapid.SliceOfN(window, 1, 4).Draw(t, "trained")...), window.Draw(t, "asked")
		f := fingerprintOf(asked)
		want := slices.ContainsFunc(x.Items, func(g fingerprint) bool { return f.Fixed == g.Fixed && f.resembles(g) })
		if *x.Find(asked).Overlap != want {
			t.Fatalf("want %v", want)
		}
	})
}
