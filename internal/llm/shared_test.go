package llm

import (
	"errors"
	"strings"
	"testing"

	"pathfinder/internal/llm/llmtest"
	"pathfinder/internal/stage"
)

func TestPulledRepliesAreFreeAndYieldToOurOwn(t *testing.T) {
	theirDir, ourDir := t.TempDir(), t.TempDir()
	theirs := open(t, llmtest.Script(t, llmtest.Reply{Text: `{"n": 1}`}), theirDir, nil)
	var receipt stage.Receipt
	_, first := ask(receipt.Attach(t.Context()), theirs, "both have this")
	_, second := ask(receipt.Attach(t.Context()), theirs, "only they have this")
	_, third := ask(t.Context(), theirs, "of another row")
	server := llmtest.Script(t, llmtest.Reply{Text: `{"n": 2}`})
	_, own := ask(t.Context(), open(t, server, ourDir, nil), "both have this")
	from, opened := OpenReplies(theirDir)
	to, err := OpenReplies(ourDir)
	if err := errors.Join(first, second, third, own, opened, err); err != nil {
		t.Fatal(err)
	}
	replies, cited := from.Cited(receipt.Replies)
	added, err := to.Add(replies)
	if err := errors.Join(cited, err, from.Close(), to.Close()); err != nil || added != 2 {
		t.Fatalf("added %d: %v", added, err)
	}

	keyless := open(t, server, ourDir, func(b *Block) { b.APIKeyEnv, b.BudgetUSD = "PF_TEST_UNSET", 0 })
	for input, want := range map[string]int{"both have this": 2, "only they have this": 1} {
		if got, err := ask(t.Context(), keyless, input); got != want {
			t.Errorf("%s: got %d, %v", input, got, err)
		}
	}
	if _, err := ask(t.Context(), keyless, "of another row"); err == nil || !strings.Contains(err.Error(), "PF_TEST_UNSET is not set") {
		t.Errorf("with no key and no reply: %v", err)
	}
	wantRequests(t, server, 1)

	if got, err := ask(stage.Mode{Refresh: true}.Attach(t.Context()), open(t, server, ourDir, nil), "only they have this"); got != 2 {
		t.Errorf("refreshed: got %d, %v", got, err)
	}
}
