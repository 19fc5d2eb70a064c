//go:build slow

package encoder_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"pathfinder/internal/encoder"
	"pathfinder/internal/hub"
	"pathfinder/internal/model/modeltest"
	"pathfinder/kernels"
)

func TestTheRealSmolVLMTowerAgreesWithTransformers(t *testing.T) {
	python := os.Getenv("PF_PYTHON")
	if python == "" {
		t.Skip("set PF_PYTHON to a Python that has oracle/requirements.txt")
	}
	snapshot, err := hub.Model(t.Context(), "HuggingFaceTB/SmolVLM-256M-Instruct", nil)
	must(t, err)
	oracle := exec.CommandContext(t.Context(), python, "../../oracle/tower_says.py", snapshot.Dir, "32x32")
	oracle.Stderr = t.Output()
	output, err := oracle.Output()
	must(t, err)
	var want []said
	must(t, json.Unmarshal(output, &want))
	for precision, share := range map[kernels.DType]float64{kernels.F32: 1e-4, kernels.BF16: 0.03} {
		tower := loadTower(t, modeltest.CPU(t), snapshot.Dir, precision)
		got, err := tower.Encode([]encoder.Image{noise(tower.Config, want[0].Grid)})
		must(t, err)
		modeltest.Within(t, "the output", kernels.DecodeFloats(precision, got[0]), want[0].Features, share)
		tower.Free()
	}
}
