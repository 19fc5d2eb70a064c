package device

import (
	"os"
	"strconv"
	"strings"

	"pathfinder/kernels/cuda"
)

// VisibleVariable limits the GPUs that a process sees.
const VisibleVariable = "CUDA_VISIBLE_DEVICES"

// Cards lists this machine's GPUs, each as the value of [VisibleVariable] that
// leaves a process that one alone.
func Cards() []string { return cards(os.Getenv(VisibleVariable), cuda.Count()) }

// cards trusts the driver's count, since it stops at the first entry that names no GPU.
func cards(visible string, count int) []string {
	var names []string
	for name := range strings.SplitSeq(visible, ",") {
		names = append(names, strings.TrimSpace(name))
	}
	if visible == "" {
		names = nil
		for i := range count {
			names = append(names, strconv.Itoa(i))
		}
	}
	return names[:min(count, len(names))]
}
