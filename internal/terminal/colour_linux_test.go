package terminal

import (
	"os"
	"testing"
)

func TestNoColorAndADumbTerminalTurnColourOff(t *testing.T) {
	tty, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Skip(err)
	}
	defer tty.Close()
	for environment, want := range map[[2]string]bool{{"", "xterm"}: true, {"1", "xterm"}: false, {"", "dumb"}: false} {
		t.Setenv("NO_COLOR", environment[0])
		t.Setenv("TERM", environment[1])
		if got := NewTrace(tty).coloured; got != want {
			t.Errorf("with NO_COLOR and TERM of %q, colour is %v", environment, got)
		}
	}
}
