package eval

import (
	"slices"

	"pathfinder/internal/textscore"
	"pathfinder/reasoning"
)

// addCIDEr scores each model's reports on each benchmark. A report's score
// depends on all the references there, so no shard could hold it as a column.
func (z *summarizer) addCIDEr() {
	reports := slices.DeleteFunc(slices.Clone(z.entries), func(e *entry) bool { return e.kind != reasoning.Report })
	_, sets := partition(reports, func(e *entry) string { return e.model + "\x00" + e.benchmark })
	for _, set := range sets {
		var candidates, references []string
		for _, e := range set {
			candidates, references = append(candidates, textscore.Tokenize(e.report)), append(references, textscore.Tokenize(e.reference))
		}
		for i, score := range textscore.CiderD(candidates, references) {
			set[i].values[ciderAt] = score
		}
	}
}
