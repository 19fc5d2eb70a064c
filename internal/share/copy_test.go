//go:build slow

package share

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"pathfinder/internal/share/s3test"
)

func TestLargeWeightsAreCopiedInParts(t *testing.T) {
	s3test.Start(t, "../..")
	defer func(before int64) { maxCopyBytes = before }(maxCopyBytes)
	maxCopyBytes = 5 << 20 // the least that S3 takes
	const place = "s3://" + s3test.Bucket + "/a model"
	local := t.TempDir()
	for seed := range byte(2) {
		weights := make([]byte, 17<<20+3)
		must(rand.NewChaCha8([32]byte{seed}).Read(weights))
		dir := result(t, nil, map[string]string{"model.safetensors": string(weights), "base/model.safetensors": string(weights)})
		if done := must(Push(t.Context(), dir, place, Options{Logf: t.Logf})); done.Bytes > int64(len(weights))+4096 {
			t.Errorf("sent %d bytes", done.Bytes)
		}
		must(Pull(t.Context(), place, local, t.Logf))
		if string(must(os.ReadFile(filepath.Join(local, "base/model.safetensors")))) != string(weights) {
			t.Error("the weights have changed")
		}
	}
}
