package table

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyAFileWhoseRowsEndInReturnsHasThemReplaced(t *testing.T) {
	for saved, want := range map[string]string{
		"a,b\r\"c\nd\",e\r":     "a,b\n\"c\nd\",e\n",
		"5\" needle\rx\r":       "5\" needle\nx\n",
		"a,b\r\n\"c\nd\",e\r\n": "a,b\r\n\"c\nd\",e\r\n",
		"a\r,b\n\"c\rd\",e\n":   "a\r,b\n\"c\rd\",e\n",
	} {
		r, err := File{}.decode(strings.NewReader(saved))
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(r); string(got) != want {
			t.Errorf("%q is read as %q", saved, got)
		}
	}
}
