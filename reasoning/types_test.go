package reasoning

import (
	"slices"
	"testing"
)

func TestTypeCountsRankTypesAndLeaveOptionsOut(t *testing.T) {
	var a, b TypeCounts
	a.Add(&Graph{
		Nodes: []Node{{Type: "symptom"}, {Type: "fact"}, {Type: optionType}, {Type: optionType}},
		Edges: []Edge{{Relation: "support"}, {Relation: "refute"}},
	})
	b.Add(&Graph{Nodes: []Node{{Type: "symptom"}, {Type: "finding"}}, Edges: []Edge{{Relation: "support"}}})
	a.Merge(b)
	if got, want := a.Nodes(), []TypeCount{{"symptom", 2}, {"fact", 1}, {"finding", 1}}; !slices.Equal(got, want) {
		t.Errorf("nodes: got %v, want %v", got, want)
	}
	if got, want := a.Edges(), []TypeCount{{"support", 2}, {"refute", 1}}; !slices.Equal(got, want) {
		t.Errorf("edges: got %v, want %v", got, want)
	}
}
