package rules

import (
	"testing"

	"pathfinder/reasoning"
)

func TestAReadingServesOnlyTheSameItem(t *testing.T) {
	item := reasoning.Item{
		ID: "1", Kind: reasoning.Choice, Question: "What swells the toe?", Answer: "A",
		Options:   []reasoning.Option{{Label: "A", Text: "Gout"}, {Label: "B", Text: "Lupus"}},
		Reasoning: "Gout causes urate crystals in a joint.",
	}
	edited := item
	edited.Reasoning = "Lupus causes a rash on the cheeks."
	swapped := item.Candidates()
	swapped[0].Verdict, swapped[1].Verdict = reasoning.Refute, reasoning.Support

	first := recall(item, item.Candidates())
	if recall(item, item.Candidates()) != first {
		t.Error("the same item was read twice")
	}
	if recall(edited, item.Candidates()) == first {
		t.Error("another item of the same id got the first one's reading")
	}
	if first = recall(item, item.Candidates()); recall(item, swapped) == first {
		t.Error("other candidates got the same reading")
	}
}
