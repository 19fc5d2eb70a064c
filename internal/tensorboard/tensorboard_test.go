package tensorboard

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// resumed logs three steps and a torn fourth, and then goes on from the first.
func resumed(t *testing.T) (path string) {
	path = filepath.Join(t.TempDir(), "events.out.tfevents.test")
	run := func(from int, losses ...float64) {
		log := Log{path}
		err := log.Rewind(from)
		for i, loss := range losses {
			err = errors.Join(err, log.Add(from+i+1, "train/", map[string]float64{"loss": loss, "rewards/step/mean": -loss}))
		}
		whole, _ := os.ReadFile(path)
		if err := errors.Join(err, os.WriteFile(path, append(whole, frame(make([]byte, 40))[:30]...), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	run(0, 8, 7, 6)
	run(1, 4, 2)
	run(3, 0.5)
	return path
}

func TestEachStepIsLoggedOnceAfterAResume(t *testing.T) {
	data, _ := os.ReadFile(resumed(t))
	var steps []int
	for event, ok := unframe(data); ok; event, ok = unframe(data) {
		steps, data = append(steps, stepOf(event)), data[headerBytes+len(event)+footerBytes:]
	}
	if !slices.Equal(steps, []int{0, 1, 2, 3, 4}) {
		t.Errorf("got the steps %v", steps)
	}
}
