// Package progress shows work under way: as bars on a terminal, and as plain
// lines anywhere else. Workers count, and the display draws.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"pathfinder/internal/escape"
	"pathfinder/internal/wait"
)

const plainInterval = 10 * time.Second

// Display is safe for concurrent use.
type Display struct {
	bars  *mpb.Progress // nil if there is no terminal
	width int           // of the longest name

	mu  sync.Mutex // guards out
	out io.Writer
}

// New returns a display whose names take width columns.
func New(out io.Writer, width int) *Display {
	d := &Display{out: out, width: width}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		d.bars = mpb.New(mpb.WithOutput(out), mpb.WithWidth(24))
		d.out = d.bars // which prints lines above the bars
	}
	return d
}

// Printf prints a line about the named work. It may quote rows, so it is kept from driving the terminal.
func (d *Display) Printf(name, format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	fmt.Fprintf(d.out, "%-*s  %s\n", d.width, name, escape.Terminal(strings.TrimRight(fmt.Sprintf(format, args...), "\r\n")))
}

// Close ends the display, once every counter is stopped.
func (d *Display) Close() {
	if d.bars != nil {
		d.bars.Wait()
	}
}

// Show displays a counter until stop is called.
func (d *Display) Show(name string, c *Counter) (stop func()) {
	if d.bars == nil {
		var last string
		return wait.Every(plainInterval, func() {
			if line := c.read().String(); line != last {
				last = line
				d.Printf(name, "%s", line)
			}
		})
	}
	bar := d.bars.AddBar(0,
		mpb.BarFillerMiddleware(func(style mpb.BarFiller) mpb.BarFiller {
			return mpb.BarFillerFunc(func(w io.Writer, s decor.Statistics) error {
				now := c.read()
				s.Current, s.Total = int64(now.done), int64(now.total)
				return style.Fill(w, s)
			})
		}),
		mpb.PrependDecorators(decor.Name(fmt.Sprintf("%-*s ", d.width, name))),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return c.read().String() })),
	)
	return func() { bar.Abort(true) }
}
