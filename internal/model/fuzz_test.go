package model

import (
	"math"
	"slices"
	"testing"

	"pathfinder/internal/fuzztest"
	"pathfinder/kernels"
)

// A config that is accepted can be planned, and turns positions into finite angles.
func FuzzConfig(f *testing.F) {
	for _, config := range fuzztest.Files(f, "testdata/*/"+ConfigName) {
		f.Add(config)
	}
	const small = `{"model_type": "llama", "vocab_size": 8, "hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, `
	for _, rest := range []string{
		`"rope_scaling": {"mrope_section": [5, -1, 0]}}`,
		`"rope_scaling": {"mrope_section": [1, -1, 0]}}`,
		`"rope_scaling": {"type": "linear", "factor": 1e-40}}`,
		`"rope_theta": 1e-50}`,
		`"rms_norm_eps": -1}`,
	} {
		f.Add([]byte(small + rest))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := ParseConfig(data)
		if err != nil {
			return
		}
		fuzztest.Within(t, 256<<20, func() {
			m := New(nil, c, kernels.F32)
			row := m.angles.appendRow(nil, Position{3, 1, 2})
			if slices.ContainsFunc(row, func(v float32) bool { return math.IsNaN(float64(v)) }) || !(c.Eps > 0) || m.base.Block.Size <= 0 {
				t.Fatalf("it has %d bytes, an eps of %v, and the angles %v", m.base.Block.Size, c.Eps, row)
			}
		})
	})
}
