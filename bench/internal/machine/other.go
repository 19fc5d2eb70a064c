//go:build !linux || !amd64

package machine

// Measure has no loops for this system.
func Measure() (Limits, error) { return Limits{}, nil }
