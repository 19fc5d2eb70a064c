package report

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Published is the accuracy that the paper reports for its 7B model, in percent.
type Published struct {
	Benchmark string  `json:"benchmark"`
	Base      float64 `json:"base"`
	SFT       float64 `json:"sft"`
	GRPO      float64 `json:"grpo"`
}

// Counterpart is the paper's benchmark of the same name as one of a run's.
type Counterpart struct {
	Published
	Rows int  `json:"rows"` // of its usual test split
	Same bool `json:"same"` // a part or another split of it is another test
}

// slack is the share by which one split's rows may differ: copies of a set differ a
// little, and a source rejects a bad row.
const slack = 0.05

// published lists each benchmark with the names that it goes by, and the rows of
// its usual test splits: the paper does not say how many it scored.
var published = []struct {
	Published
	names string
	rows  []int
}{
	{Published{"MedXpertQA-MM", 22.2, 26.1, 28.2}, "medxpertqa", []int{2000}},
	{Published{"MMMU-Med", 50.6, 62.8, 68.9}, "mmmu", []int{150}},
	{Published{"VQA-RAD", 64.5, 77.1, 79.3}, "", []int{451}},
	{Published{"SLAKE", 67.2, 77.2, 80.3}, "", []int{2094}},
	{Published{"PathVQA", 44.1, 75.2, 87.0}, "", []int{6719}},
	{Published{"PMC-VQA", 51.9, 56.6, 61.2}, "", []int{33430}},
	{Published{"OmniMedVQA", 58.4, 60.4, 63.5}, "", []int{88996}},
	{Published{"MedXpertQA-Text", 12.9, 15.0, 16.8}, "medxpertqa", []int{2450}},
	{Published{"SuperGPQA-Med", 26.3, 30.5, 31.5}, "supergpqa", []int{2755}},
	{Published{"MMLU-Med", 73.4, 78.1, 80.2}, "mmlu", []int{1871}},
	{Published{"PubMedQA", 73.1, 75.4, 77.2}, "", []int{500}},
	{Published{"MedMCQA", 52.6, 54.3, 56.8}, "", []int{4183}},
	{Published{"MedQA", 57.3, 64.1, 66.3}, "", []int{1273}},
	{Published{"Medbullets", 42.1, 43.1, 46.4}, "medbulletsop4 medbulletsop5", []int{308, 616}},
	{Published{"MMLU-Pro", 46.5, 54.4, 55.4}, "mmluprohealth", []int{818}},
}

// counterpart finds, of the splits that go by a name, the nearest in size.
func counterpart(benchmark string, rows int) (nearest Counterpart, found bool) {
	name := bareName(filepath.Base(benchmark))
	apart := func(usual int) float64 { return math.Abs(float64(rows)/float64(usual) - 1) }
	for _, p := range published {
		if name != bareName(p.Benchmark) && !slices.Contains(strings.Fields(p.names), name) {
			continue
		}
		for _, usual := range p.rows {
			if !found || apart(usual) < apart(nearest.Rows) {
				nearest, found = Counterpart{p.Published, usual, apart(usual) <= slack}, true
			}
		}
	}
	return nearest, found
}

func bareName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
