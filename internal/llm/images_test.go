package llm

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"math"
	"strings"
	"testing"

	"pathfinder/internal/llm/llmtest"
	"pathfinder/internal/picture"
	"pathfinder/internal/stage"
)

func storeImage(t *testing.T, dir string, width, height int, firstPixel byte) string {
	t.Helper()
	img := image.NewGray(image.Rect(0, 0, width, height))
	img.Pix[0] = firstPixel
	var file bytes.Buffer
	failed := png.Encode(&file, img)
	name, err := picture.In(dir).Add(file.Bytes())
	if err := errors.Join(failed, err); err != nil {
		t.Fatal(err)
	}
	return name
}

func show(ctx context.Context, b *Block, images ...string) error {
	_, err := Ask(ctx, b, Prompt{Name: "count", Input: "Look.", Images: images}, func(c count) (int, error) { return c.N, nil })
	return err
}

func TestImagesAreSentScaledAndWithoutNames(t *testing.T) {
	for name, change := range map[string]func(*Block){"direct": nil, "batch": batched(nil)} {
		t.Run(name, func(t *testing.T) {
			server, dir := llmtest.Script(t, good), t.TempDir()
			wide, small := storeImage(t, dir, 2000, 500, 0), storeImage(t, dir, 30, 40, 0)
			b := open(t, server, dir, change)
			err := show(t.Context(), b, wide, small, wide)
			if _, pending := errors.AsType[*stage.Pending](err); pending {
				err = errors.Join(b.Settle(t.Context(), func(int, int, string) {}), show(t.Context(), b, wide, small, wide))
			}
			if err != nil {
				t.Fatal(err)
			}
			wantRequests(t, server, 1)
			sent := server.Requests()[0]
			if strings.Contains(sent.Body, wide[:16]) || strings.Contains(sent.Body, small[:16]) || sent.Messages[1].Content != "Look." {
				t.Errorf("sent %.300s", sent.Body)
			}
			for i, want := range []image.Point{{1024, 256}, {30, 40}, {1024, 256}} {
				if got, err := png.DecodeConfig(bytes.NewReader(sent.Messages[1].Images[i])); err != nil || image.Pt(got.Width, got.Height) != want {
					t.Errorf("image %d is %d×%d, want %v: %v", i, got.Width, got.Height, want, err)
				}
			}
		})
	}
}

func TestAReplyIsKeyedByWhatIsSeen(t *testing.T) {
	server, dir := llmtest.Script(t, good), t.TempDir()
	first, second := storeImage(t, dir, 600, 600, 0), storeImage(t, dir, 600, 600, 1)
	for _, c := range []struct {
		why      string
		images   []string
		size     int
		ignore   bool
		requests int
	}{
		{"the first", []string{first}, 1024, false, 1},
		{"the same", []string{first}, 1024, false, 1},
		{"a limit that changes nothing", []string{first}, 700, false, 1},
		{"one pixel", []string{second}, 1024, false, 2},
		{"a smaller size", []string{first}, 512, false, 3},
		{"no image", nil, 1024, false, 4},
		{"an ignored image", []string{first}, 1024, true, 4},
	} {
		b := open(t, server, dir, func(b *Block) { b.ImageSize, b.IgnoreImages = c.size, c.ignore })
		if err := show(t.Context(), b, c.images...); err != nil || len(server.Requests()) != c.requests {
			t.Errorf("%s: %d requests in all, want %d: %v", c.why, len(server.Requests()), c.requests, err)
		}
	}
}

func TestImageTokensFollowThePublishedExamples(t *testing.T) {
	for _, c := range []struct {
		model         string
		width, height int
		likely, most  float64
	}{
		{"gpt-4o", 1024, 1024, 765, 765},
		{"gpt-4o-2024-08-06", 2048, 4096, 1105, 1105},
		{"gpt-4o-mini", 128, 64, 8500, 8500},
		{"gpt-4.1-mini", 1024, 1024, 1659, 1659},
		{"gpt-5", 1024, 1024, 630, 630},
		{"o4-mini-2025-04-16", 1024, 1024, 1762, 1762},
		{"my-deployment", 1024, 1024, 1369, 25501},
	} {
		if likely, most := imageTokens(c.model, []attachment{{"", c.width, c.height}}); likely != c.likely || most != c.most {
			t.Errorf("%+v: got %v and %v", c, likely, most)
		}
	}
}

func TestImagesCountInPlansAndBudgets(t *testing.T) {
	server, dir := llmtest.Script(t, good), t.TempDir()
	name := storeImage(t, dir, 1024, 1024, 0)
	mini := func(b *Block) { b.Model, b.Price, b.BudgetUSD = "gpt-4o-mini", &Price{Input: 1}, 0.02 }

	ctx := stage.Mode{Planning: true}.Attach(t.Context())
	pending, ok := errors.AsType[*stage.Pending](show(ctx, openIn(ctx, t, server, dir, mini), name))
	if want := 1.1 * 25501; !ok || math.Abs(pending.Estimate.InputTokens/want-1) > 0.02 {
		t.Errorf("the plan has %+v, want about %v input tokens", pending, want)
	}
	b := open(t, server, dir, mini)
	if err := show(t.Context(), b); err != nil {
		t.Fatal(err)
	}
	if err := show(t.Context(), b, name); err == nil || !strings.Contains(err.Error(), "budget") {
		t.Errorf("an image of $0.0255 under a budget of $0.02: %v", err)
	}
	wantRequests(t, server, 1)
}
