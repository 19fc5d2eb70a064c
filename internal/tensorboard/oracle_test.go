//go:build slow

package tensorboard

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTensorBoardReadsAResumedLog(t *testing.T) {
	python := cmp.Or(os.Getenv("PF_PYTHON"), "python3")
	got, err := exec.Command(python, "../../oracle/tensorboard_says.py", filepath.Dir(resumed(t))).Output()
	want := `{"train/loss": [[1, 8.0], [2, 4.0], [3, 2.0], [4, 0.5]], "train/rewards/step/mean": [[1, -8.0], [2, -4.0], [3, -2.0], [4, -0.5]]}` + "\n"
	if string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
