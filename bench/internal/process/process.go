// Package process measures the programs that benchmarks run.
package process

import (
	"os"
	"runtime"
	"syscall"
)

// PeakBytes is the most memory that a finished process held.
func PeakBytes(state *os.ProcessState) int64 {
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" { // the others count kilobytes
		peak *= 1024
	}
	return peak
}
