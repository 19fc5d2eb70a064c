package reasoning

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"strings"
	"testing"
)

// readShared reads a file from the folder of real data beside the checkout.
func readShared(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile("../../shared/" + path)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skipf("skipping: there is no ../shared/%s beside the checkout", path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestWorkedRewards(t *testing.T) {
	for line := range strings.Lines(string(readShared(t, "cases/rewards.jsonl"))) {
		var row struct {
			Item
			Graph
			Response string
			Expect   earned
		}
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		t.Run(row.ID, func(t *testing.T) {
			row.Expect.check(t, Score(row.Item, &row.Graph, row.Response, DefaultWeights))
		})
	}
}

type earned struct{ Step, Branch, Depth, Accuracy, Reward float64 }

func (want earned) check(t *testing.T, s Scores) {
	t.Helper()
	got := earned{*s.Step, s.Branch, *s.Depth, s.Accuracy, s.Reward}
	off := math.Abs(got.Step-want.Step) + math.Abs(got.Branch-want.Branch) + math.Abs(got.Depth-want.Depth) +
		math.Abs(got.Accuracy-want.Accuracy) + math.Abs(got.Reward-want.Reward)
	if !(off < 1e-5) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
