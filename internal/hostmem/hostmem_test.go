package hostmem

import (
	"context"
	"testing"
)

func TestAClaimWaitsUntilThereIsRoom(t *testing.T) {
	const gb, total = 1e9, 230e9
	ctx := Share(t.Context(), t.TempDir())
	claim := func(ctx context.Context, bytes int) (release func()) {
		ctx, giveUp := context.WithCancel(ctx)
		defer giveUp()
		release, _ = Claim(ctx, bytes, total, giveUp)
		return release
	}
	take := func(bytes int, waiting func()) func() {
		release, err := Claim(ctx, bytes, total, waiting)
		if err != nil {
			t.Fatal(err)
		}
		return release
	}
	first, second := take(91*gb, func() {}), take(91*gb, func() {})
	if claim(ctx, 91*gb) != nil {
		t.Fatal("273 GB were claimed of 230")
	}
	if claim(ctx, 0) == nil || claim(t.Context(), total) == nil {
		t.Error("a claim that takes nothing from the others had to wait")
	}
	take(40*gb, func() {})() // the claim that gave up holds nothing
	second()
	take(total, first)()
}
