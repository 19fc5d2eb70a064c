// Package machine measures the most that the CPU's cores can compute and read, with none of pf's kernels.
package machine

import (
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/klauspost/cpuid/v2"
)

// Limits are of all cores together. They are zero where they cannot be measured.
type Limits struct {
	FLOPs     float64 // a second, with the best instructions for bf16
	AVX2FLOPs float64
	Bytes     float64 // read from memory in a second
}

// fastest returns the least seconds, over some tries, in which all cores do their work.
func fastest(cores int, work func(core int)) float64 {
	least := time.Hour
	for range 40 {
		var group sync.WaitGroup
		start := time.Now()
		for core := range cores {
			group.Go(func() { work(core) })
		}
		group.Wait()
		least = min(least, time.Since(start))
	}
	return least.Seconds()
}

// Describe names the hardware, and any limits, in a sentence or two.
func Describe(l Limits) string {
	text := fmt.Sprintf("%d cores of %s (family %d, model %d), %s/%s, %s.",
		runtime.GOMAXPROCS(0), cpuid.CPU.BrandName, cpuid.CPU.Family, cpuid.CPU.Model, runtime.GOOS, runtime.GOARCH, runtime.Version())
	if l.FLOPs == 0 {
		return text
	}
	return text + fmt.Sprintf(" Measured limits: %.0f GFLOP/s in bf16, %.0f with AVX2 alone, and %.1f GB/s from memory.", l.FLOPs/1e9, l.AVX2FLOPs/1e9, l.Bytes/1e9)
}
