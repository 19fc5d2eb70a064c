//go:build cuda

package cuda

import (
	"gorgonia.org/cu"

	"pathfinder/kernels/cuda/internal/driver"
)

// Built reports whether this program has the cuda tag.
const Built = true

// Count is how many GPUs CUDA_VISIBLE_DEVICES leaves visible. It starts none.
func Count() (count int) {
	if driver.Load() != nil {
		return 0
	}
	for ; ; count++ {
		if _, err := cu.GetDevice(count); err != nil {
			return count
		}
	}
}
