package parallel

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestNothingStartsAfterAFailure(t *testing.T) {
	broken := errors.New("broken")
	var started []int
	err := Each(t.Context(), 5, 1, func(_ context.Context, i int) error {
		if started = append(started, i); i == 2 {
			return broken
		}
		return nil
	})
	if !errors.Is(err, broken) || !slices.Equal(started, []int{0, 1, 2}) {
		t.Errorf("started %v, and returned %v", started, err)
	}
}
