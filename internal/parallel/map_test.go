package parallel

import (
	"errors"
	"runtime"
	"slices"
	"testing"

	"pathfinder/internal/crash"
)

func TestResultsKeepTheirOrder(t *testing.T) {
	secondDone := make(chan struct{})
	var got []int
	for n, err := range Map(slices.Values([]int{1, 2, 3}), func(n int) (int, error) {
		switch n {
		case 1:
			<-secondDone
		case 2:
			close(secondDone)
		}
		return 10 * n, nil
	}) {
		if got = append(got, n); err != nil {
			t.Error(err)
		}
	}
	if !slices.Equal(got, []int{10, 20, 30}) {
		t.Errorf("got %v", got)
	}
}

func TestAnErrorEndsEndlessItems(t *testing.T) {
	taken, broken := 0, errors.New("broken")
	endless := func(yield func(int) bool) {
		for yield(taken) {
			taken++
		}
	}
	var got []int
	var last error
	for n, err := range FlatMap(endless, func(n int) ([]int, error) {
		if n == 2 {
			return nil, broken
		}
		return []int{n, n}, nil
	}) {
		got, last = append(got, n), err
	}
	if !slices.Equal(got, []int{0, 0, 1, 1, 0}) || !errors.Is(last, broken) || taken > 2*runtime.GOMAXPROCS(0)+8 {
		t.Errorf("got %v and %v, of %d items", got, last, taken)
	}
}

func TestAPanicTakesItsItemsPlace(t *testing.T) {
	var crashed []bool
	for _, err := range Map(slices.Values([]int{1, 0, 1}), func(n int) (int, error) { return 1 / n, nil }) {
		_, is := errors.AsType[*crash.Error](err)
		crashed = append(crashed, is)
	}
	if !slices.Equal(crashed, []bool{false, true, false}) {
		t.Errorf("got %v", crashed)
	}
}
