package train

import "testing"

func TestMaxEpochsShortensOnlyATrainingOnFewRows(t *testing.T) {
	s := Schedule{Epochs: 1, MaxSteps: 16, MaxEpochs: 1, BatchSize: 4}
	for rows, want := range map[int]int{1: 1, 8: 2, 9: 3, 64: 16, 100_000: 16} {
		if got := s.count(rows, 1); got != want {
			t.Errorf("%d rows take %d steps, want %d", rows, got, want)
		}
	}
}
