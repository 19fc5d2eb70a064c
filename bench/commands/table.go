package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"pathfinder/bench/internal/process"
)

// line is one figure. What is zero does not apply.
type line struct {
	what string
	rows int
	process.Usage
	peer        string
	peerSeconds float64
	target
}

type target struct {
	time    time.Duration
	bytes   int64 // of peak memory
	rate    int64 // rows a second
	speedUp float64
}

// table prints Markdown, a line as soon as it is measured.
type table struct {
	out    io.Writer
	misses []error
}

func newTable(out io.Writer) *table {
	fmt.Fprintln(out, "| work | rows | time | rows/s | peak memory | peer | speed-up | target | met |")
	fmt.Fprintln(out, strings.Repeat("| --- ", 9)+"|")
	return &table{out: out}
}

func (t *table) add(l line) {
	rate, speedUp := int64(float64(l.rows)/l.Wall.Seconds()), l.peerSeconds/l.Wall.Seconds()
	var targets []string
	met := true
	hold := func(set, holds bool, text string) {
		if set {
			targets, met = append(targets, text), met && holds
		}
	}
	hold(l.time > 0, l.Wall <= l.time, formatSeconds(l.time.Seconds()))
	hold(l.bytes > 0, l.PeakBytes <= l.bytes, formatBytes(l.bytes))
	hold(l.rate > 0, rate >= l.rate, humanize.Comma(l.rate)+" rows/s")
	hold(l.speedUp > 0, speedUp >= l.speedUp, fmt.Sprintf("%g×", l.speedUp))
	verdict := "yes"
	if !met {
		verdict = "**no**"
		t.misses = append(t.misses, fmt.Errorf("%s misses its target at %d rows", l.what, l.rows))
	}
	fmt.Fprintf(t.out, "| %s |\n", strings.Join([]string{
		l.what,
		when(l.rows > 0, humanize.Comma(int64(l.rows))),
		formatSeconds(l.Wall.Seconds()),
		when(l.rows > 0, humanize.Comma(rate)),
		when(l.PeakBytes > 0, formatBytes(l.PeakBytes)),
		when(l.peer != "", l.peer+": "+formatSeconds(l.peerSeconds)),
		when(l.peer != "", fmt.Sprintf("%.1f×", speedUp)),
		strings.Join(targets, ", "),
		when(targets != nil, verdict),
	}, " | "))
}

func when(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}

func formatSeconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.3g ms", 1e3*s)
	}
	return fmt.Sprintf("%.1f s", s)
}

func formatBytes(n int64) string { return fmt.Sprint(n/1e6, " MB") }
