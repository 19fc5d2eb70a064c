package reports

import (
	"fmt"
	"math"
)

// leastSpeedUp is the bar of every metric.
const leastSpeedUp = 2

// Result is one side's score for each pair, and its time.
type Result struct {
	Scores  []float64
	Seconds float64
}

// LargestGap is the most that two scores of a pair differ. It is NaN if any score is, or is missing.
func LargestGap(ours, theirs Result) (gap float64) {
	if len(ours.Scores) != len(theirs.Scores) {
		return math.NaN()
	}
	for i, score := range ours.Scores {
		gap = max(gap, math.Abs(score-theirs.Scores[i]))
	}
	return gap
}

// Compare prints a line for a metric, and fails if pf is too slow or its scores are not the peer's.
func Compare(metric, peer string, ours, theirs Result, tolerance float64) error {
	speedUp, gap := theirs.Seconds/ours.Seconds, LargestGap(ours, theirs)
	fmt.Printf("%s  %d pairs  pf %.3g s  %s %.3g s  %.1f×  largest difference %.1g\n", metric, len(ours.Scores), ours.Seconds, peer, theirs.Seconds, speedUp, gap)
	if speedUp < leastSpeedUp || !(gap <= tolerance) {
		return fmt.Errorf("%s must be %d× as fast, and equal to %g", metric, leastSpeedUp, tolerance)
	}
	return nil
}
