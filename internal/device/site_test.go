package device

import (
	"fmt"
	"strings"
	"testing"
)

func TestASiteIsChosenForWithoutLookingAtThisMachine(t *testing.T) {
	for _, c := range []struct {
		gpu, built            bool
		kind, precision, want string
	}{
		{true, true, "auto", "auto", "cuda bf16  <nil>"},
		{true, true, "cpu", "auto", "cpu fp32  <nil>"},
		{true, true, "auto", "fp32", "runs only in bf16"},
		{true, false, "auto", "auto", "make cuda"},
		{false, true, "auto", "bf16", "cpu bf16 its job asks for no GPU"},
		{false, true, "cuda", "auto", "gpus = 1"},
	} {
		choice, err := Site{GPU: c.gpu, CPUPrecision: "fp32"}.choose(c.kind, c.precision, c.built)
		if got := fmt.Sprint(choice.Kind, " ", choice.Precision, " ", choice.Advice, " ", err); !strings.Contains(got, c.want) {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}

func TestCards(t *testing.T) {
	for _, c := range []struct {
		visible string
		count   int
		want    string
	}{
		{"", 3, "[0 1 2]"},
		{"", 0, "[]"},
		{"3, 1", 2, "[3 1]"},
		{"0,2,-1,1", 2, "[0 2]"},
		{"GPU-8932f937,MIG-GPU-1c9a/1/0", 2, "[GPU-8932f937 MIG-GPU-1c9a/1/0]"},
	} {
		if got := fmt.Sprint(cards(c.visible, c.count)); got != c.want {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}
