package llm

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"testing"

	"pathfinder/internal/llm/llmtest"
)

func TestForgottenRepliesLeaveNoTextAndStayPaidFor(t *testing.T) {
	dir, server := t.TempDir(), llmtest.Script(t, llmtest.Reply{Text: `{"n": 7} Jane Roe`})
	priced := func(b *Block) { b.Price = &Price{1, 1} }
	b := open(t, server, dir, priced)
	mustAsk(t, b, "a row")
	spent, _ := b.Budget()
	if err := b.Close(); err != nil || spent == 0 {
		t.Fatal(spent, err)
	}
	for _, dryRun := range []bool{true, false} {
		replies, size, err := Forget(dir, dryRun)
		file, _ := os.ReadFile(filepath.Join(dir, storeFile))
		if kept := bytes.Contains(file, []byte("Jane Roe")); replies != 1 || size != 17 || kept != dryRun || err != nil {
			t.Errorf("dry run %t: %d replies of %d bytes, text kept: %t, %v", dryRun, replies, size, kept, err)
		}
	}
	b = open(t, server, dir, priced)
	if now, _ := b.Budget(); math.Abs(now-spent) > 1e-12 {
		t.Errorf("$%g is spent, and $%g was", now, spent)
	}
	mustAsk(t, b, "a row")
	wantRequests(t, server, 2)
}
