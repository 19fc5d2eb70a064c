package cpu

import (
	"strings"
	"testing"
)

func TestArmRunsNEON(t *testing.T) {
	t.Setenv("PF_CPU", "")
	b, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	if name := b.Device().Name; !strings.HasSuffix(name, "neon") {
		t.Errorf("the device is %q", name)
	}
}
