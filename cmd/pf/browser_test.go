//go:build slow

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browser is a tab of headless Chromium. A request to anything but a file or loopback fails the test.
type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopBrowser() })
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1366, 800))
	if _, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}); err != nil {
		t.Fatal(err)
	}
	err := chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			if url := sent.Request.URL; !strings.HasPrefix(url, "file:") && !strings.HasPrefix(url, "data:") && !strings.HasPrefix(url, "http://127.0.0.1:") {
				t.Errorf("the page asked for %s", url)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b browser) open(url string) {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// press types as a keyboard does. chromedp's own way types a key that the page has taken.
func (b browser) press(keys string) {
	b.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		if len(events) == 3 { // down, the character, up
			events[0].Text, events[1] = events[1].Text, events[0]
			events = events[1:]
		}
		for _, event := range events {
			if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// eval returns the value of a script's last expression, as text.
func (b browser) eval(script string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[any](script))
	if err != nil {
		b.Fatalf("%s: %v", script, err)
	}
	return fmt.Sprint(value)
}

func (b browser) await(condition string) {
	b.Helper()
	for deadline := time.Now().Add(30 * time.Second); b.eval("Boolean("+condition+")") != "true"; time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%s never held. The page says:\n%s", condition, b.eval("document.body.innerText"))
		}
	}
}

// see waits until an element holds a text.
func (b browser) see(selector, text string) {
	b.Helper()
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text))
}

// click waits for an element that holds a text, and clicks it.
func (b browser) click(selector, text string) {
	b.Helper()
	b.see(selector, text)
	b.eval(fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q)).click(), 0", selector, text))
}

// flaws lists the boxes that overlap, the lines that cross a box, the images that are cropped
// or padded, and a page wider than its window.
const flaws = `(() => {
  const found = document.documentElement.scrollWidth > innerWidth ? ['the page is too wide'] : [];
  if ([...document.images].some(e => Math.abs(e.offsetWidth - e.parentNode.offsetWidth) > 1)) found.push('an image does not fill its frame');
  for (const sheet of document.querySelectorAll('.sheet')) {
    const boxes = [...sheet.querySelectorAll('.node')].map(e => ({text: e.textContent, x: e.offsetLeft, y: e.offsetTop, w: e.offsetWidth, h: e.offsetHeight}));
    const meet = (a, b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;
    boxes.forEach((a, i) => boxes.slice(i + 1).forEach(b => meet(a, b) && found.push(a.text + ' overlaps ' + b.text)));
    for (const line of sheet.querySelectorAll('.line')) {
      for (let at = 2, length = line.getTotalLength(); at < length - 2; at += 16) {
        const {x, y} = line.getPointAtLength(at), box = boxes.find(b => meet({x, y, w: 0, h: 0}, b));
        if (box) found.push('a line crosses ' + box.text);
      }
    }
  }
  return [...new Set(found)].join('; ');
})()`

// inspect checks the page's layout at a tablet's width and a laptop's. If
// PF_SCREENSHOTS names a folder, it leaves pictures there, light and dark.
func (b browser) inspect(name string) {
	b.Helper()
	for _, size := range [][2]int64{{820, 1100}, {1366, 800}} {
		b.do(chromedp.EmulateViewport(size[0], size[1]))
		b.await(fmt.Sprintf("innerWidth === %d && (redraw(), true)", size[0]))
		if found := b.eval(flaws); found != "" {
			b.Errorf("%s at %d pixels: %s", name, size[0], found)
		}
		if dir := os.Getenv("PF_SCREENSHOTS"); dir != "" {
			for _, scheme := range []string{"dark", "light"} {
				b.photograph(scheme, filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, size[0], scheme)))
			}
		}
	}
}

func (b browser) photograph(scheme, path string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	if err != nil {
		b.Fatal(err)
	}
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	if err != nil || os.WriteFile(path, picture, 0o666) != nil {
		b.Fatalf("no picture at %s: %v", path, err)
	}
}
