//go:build !cuda

package cuda

// Built reports whether this program has the cuda tag.
const Built = false

// Count returns 0.
func Count() int { return 0 }
