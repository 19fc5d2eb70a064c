package reasoning

import (
	"encoding/json"
	"slices"
	"testing"

	"pathfinder/internal/fuzztest"
)

const fuzzGraph = `{"nodes": [{"id": 0, "text": "pallor"}, {"id": 1, "text": "iron", "type": "option"}, {"id": 7, "text": "zinc", "type": "option"}],
	"edges": [{"from": 0, "to": 1}, {"from": 0, "to": 7}],
	"paths": [{"option": "A", "verdict": "support", "nodes": [0, 1]}, {"option": "B", "verdict": "refute", "nodes": [0, 7]}]}`

var fuzzResponses = []string{
	"<finding>pallor</finding> so <support>iron</support>. <finding>Pallor</finding>, <rule out>option B</rule out>.\n<answer>A</answer>",
	"<think>B?</think> The answer is (A) iron, because zinc is unlikely.",
	"<a><b>x</a></b> <support><answer>B</support></answer> <final_report>Clear.</final_report>",
	"**Answer:** \\boxed{\\text{B}}", "A or B", "zinc (B)", "答案是 A。", "<<a < 5 </",
}

func FuzzTrace(f *testing.F) {
	for _, response := range fuzzResponses {
		f.Add(response, fuzzGraph)
	}
	f.Fuzz(func(t *testing.T, response, graphText string) {
		for _, tag := range parseTrace(response).tags {
			opener, _ := LeadingMarker(response[tag.start:tag.end])
			if opener.Name != tag.name || opener.Closes || response[tag.end-1] != '>' {
				t.Fatalf("%+v is not where it says", tag)
			}
		}
		if m, found := nextMarker(Escape(response), 0); found {
			t.Fatalf("the escaped text still holds %+v", m)
		}
		var graph Graph
		_ = json.Unmarshal([]byte(graphText), &graph) // pf score takes anyone's
		for _, item := range []Item{{Kind: Choice, Options: []Option{{"A", "iron"}, {"B", "zinc"}}, Answer: "A"}, {Kind: Open, Answer: "iron"}} {
			var s Scores
			fuzztest.Within(t, 4<<20+1000*(len(response)+len(graphText)), func() { s = Score(item, &graph, response, DefaultWeights) })
			for _, share := range []*float64{&s.Accuracy, &s.Branch, s.Step, s.Depth} {
				if share != nil && !(*share >= 0 && *share <= 1) {
					t.Fatalf("a score is %v", *share)
				}
			}
		}
	})
}

func FuzzAnswer(f *testing.F) {
	for _, response := range fuzzResponses {
		f.Add(response, "iron", "zinc")
	}
	f.Add("E. coli, not A.", "E. coli", "")
	f.Add("No, it is not.", "yes", "no")
	f.Fuzz(func(t *testing.T, response, first, second string) {
		options := []Option{{"A", first}, {"B", second}, {"E", "none of these"}}
		for _, kind := range []Kind{Choice, Open, Report} {
			var answer string
			fuzztest.Within(t, 4<<20+1000*(len(response)+len(first)+len(second)), func() { answer = predicted(kind, options, response) })
			if answer == several || kind == Choice && !slices.Contains([]string{"", "A", "B", "E"}, answer) {
				t.Fatalf("a %s item has the answer %q", kind, answer)
			}
		}
		// Whatever is said around it, one tag decides.
		if answer := predicted(Choice, options, Escape(response)+"<answer>B</answer>"); answer != "B" {
			t.Fatalf("a tagged B is read as %q", answer)
		}
	})
}
