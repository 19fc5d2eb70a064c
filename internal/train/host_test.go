package train

import (
	"strings"
	"sync/atomic"
	"testing"

	"pathfinder/internal/hostmem"
	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/kernels"
)

func TestATrainingLoadsNothingWhileOthersHoldTheHostsMemory(t *testing.T) {
	ctx := hostmem.Share(t.Context(), t.TempDir())
	release, err := hostmem.Claim(ctx, 1<<30, 1<<30, func() {})
	modeltest.Must(t, err)
	f := modeltest.Read(t, "qwen3")
	r := newRun(t, modeltest.CPU(t), f.Base(), kernels.F32)
	var released atomic.Bool
	r.Logf = func(format string, _ ...any) {
		if strings.HasPrefix(format, "waiting for") {
			released.Store(true)
			release()
		}
	}
	r.Load = func(m *model.Model) error {
		if !released.Load() {
			t.Error("it did not wait")
		}
		return m.Load()
	}
	modeltest.Must(t, SFT(ctx, r.Job, examples(f)))
}
