package eval_test

import (
	"strings"
	"testing"

	"pathfinder/reasoning"
	"pathfinder/stages/eval"
)

func TestAHugeGraphStopsTheStage(t *testing.T) {
	row := eval.Answered{Item: reasoning.Item{ID: "q7"}, Graph: &reasoning.Graph{Nodes: make([]reasoning.Node, 1001)}}
	if _, err := new(eval.Stage).Row(t.Context(), row); err == nil || !strings.Contains(err.Error(), "q7 cannot be scored: it has more than the limit") {
		t.Errorf("got %v", err)
	}
}
