package train

import (
	"errors"
	"testing"

	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

func TestAHugeGraphIsRejected(t *testing.T) {
	_, err := new(GRPO).question(Graphed{Graph: reasoning.Graph{Paths: make([]reasoning.Path, 1001)}})
	if dropped, ok := errors.AsType[*stage.Dropped](err); !ok || dropped.Filtered {
		t.Errorf("got %v", err)
	}
}
