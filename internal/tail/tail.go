// Package tail keeps the end of what a program wrote, to quote in an error.
package tail

import (
	"strings"

	"pathfinder/internal/escape"
)

// MaxBytes is the most that a Buffer quotes.
const MaxBytes = 8 << 10

const maxLines = 20

// Buffer is an io.Writer that forgets all but its last bytes.
type Buffer struct{ data []byte }

func (b *Buffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	b.data = b.data[max(0, len(b.data)-MaxBytes):]
	return len(p), nil
}

// Quote returns a colon and the last lines, indented, or nothing if there are none.
// No character in them can drive a terminal.
func (b *Buffer) Quote() string {
	lines := strings.FieldsFunc(string(b.data), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return ""
	}
	return escape.Terminal(":\n  " + strings.Join(lines[max(0, len(lines)-maxLines):], "\n  "))
}
