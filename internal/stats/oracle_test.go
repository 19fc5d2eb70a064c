//go:build slow

package stats

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"testing"
)

// The scores are skewed and often tied, as rewards are, and a cluster has from one to three.
func TestAgainstSciPy(t *testing.T) {
	for _, n := range []int{150, 11_000} {
		ours, clusters := noisy(4, n, 0.1)
		theirs, _ := noisy(5, n, 0)
		hits, wins, losses := 0, 0, 0
		for i := range n {
			theirs[i] = math.Round(math.Pow(max(0, (ours[i]+theirs[i])/1.5), 2) * 4)
			ours[i] = math.Round(math.Pow(max(0, ours[i]), 2) * 4)
			clusters[i] = i/6*3 + []int{0, 1, 1, 2, 2, 2}[i%6]
			if ours[i] > 0 {
				hits++
			}
			if ours[i] > 0 && theirs[i] == 0 {
				wins++
			} else if ours[i] == 0 && theirs[i] > 0 {
				losses++
			}
		}
		input, _ := json.Marshal(map[string]any{"ours": ours, "theirs": theirs, "clusters": clusters})
		python := exec.Command(cmp.Or(os.Getenv("PF_PYTHON"), "python3"), "../../oracle/scipy_says.py")
		python.Stdin, python.Stderr = bytes.NewReader(input), os.Stderr
		output, _ := python.Output()
		var want struct {
			Wilson, Bootstrap [2]float64
			McNemar, Spearman float64
		}
		if err := json.Unmarshal(output, &want); err != nil {
			t.Fatal(err)
		}

		low, high := Wilson(hits, n)
		near(t, "Wilson's low", low, want.Wilson[0], 1e-12)
		near(t, "Wilson's high", high, want.Wilson[1], 1e-12)
		near(t, "McNemar", McNemar(wins, losses), want.McNemar, 1e-9*want.McNemar)
		rho, _ := Spearman(ours, theirs)
		near(t, "Spearman", rho, want.Spearman, 1e-12)
		means := Means([][]float64{ours, theirs}, clusters, 42)
		low, high = means[0].Minus(means[1]).Interval()
		t.Logf("%s gives %.4f to %.4f, and SciPy %.4f", means[0].Method, low, high, want.Bootstrap)
		near(t, "the low end", low, want.Bootstrap[0], 0.03*(high-low))
		near(t, "the high end", high, want.Bootstrap[1], 0.03*(high-low))
	}
}
