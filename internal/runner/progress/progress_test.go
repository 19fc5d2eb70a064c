package progress

import (
	"strings"
	"testing"
)

func TestARowsTextCannotDriveTheTerminal(t *testing.T) {
	var out strings.Builder
	New(&out, 1).Printf("a", "first rejected: %s\n", "q\x1b[2J1")
	if got, want := out.String(), "a  first rejected: q\ufffd[2J1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
