package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

// compare prints pf's figure beside each peer's, whatever becomes of the peer.
func (b *bench) compare(ctx context.Context, w work) (failures error) {
	dir, err := os.MkdirTemp("", "pf-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	j, err := prepare(ctx, w, dir, b.pf)
	if err != nil {
		return err
	}
	mine, err := b.timePF(ctx, j)
	if err := errors.Join(err, j.checkDevice(mine)); err != nil {
		return err
	}
	logTiming(w, "pf", mine)
	c := comparison{work: w, mine: mine, noPeer: "not run", limit: leastSeconds(j, b.limits)}
	peers := slices.DeleteFunc(slices.Clone(w.Peers), func(p peer) bool { return b.peers != "all" && b.peers != p.Name })
	if len(peers) == 0 {
		if len(w.Peers) == 0 {
			c.noPeer = "-"
		} else {
			c.peer = w.Peers[0]
		}
		b.print(c.lines()[0])
	}
	for _, c.peer = range peers {
		if c.theirs, err = c.peer.time(ctx, j); err == nil {
			logTiming(w, fmt.Sprint(c.peer.Name, " ", c.peer.Options), c.theirs)
			err = errors.Join(j.checkDevice(c.theirs), sameWork(w, mine, c.theirs))
		}
		if c.noPeer = ""; err != nil {
			c.noPeer, failures = fmt.Sprintf("%.60s", lastLine(err)), errors.Join(failures, fmt.Errorf("%s: %w", c.peer.Name, err))
		}
		b.versions = append(b.versions, c.theirs.Versions...)
		for _, cells := range c.lines() {
			b.print(cells)
		}
	}
	return failures
}

// timePF goes through the binary where that can do the work. It has no way to make random weights, or to time decoding apart from its prompts.
func (b *bench) timePF(ctx context.Context, j job) (timing, error) {
	if j.AVX2 {
		const variable = "PF_CPU"
		defer os.Setenv(variable, os.Getenv(variable))
		if err := os.Setenv(variable, "avx2"); err != nil {
			return timing{}, err
		}
	}
	switch {
	case j.Kind == preprocess:
		return cutImages(j)
	case j.Kind == ask:
		return b.pf.ask(ctx, j)
	case j.Kind == pipeline:
		return b.pf.runFull(ctx, j)
	case j.Kind == decode, j.Model == "", b.pf == "", b.profiled:
		return engine(ctx, j)
	}
	return b.pf.train(ctx, j)
}

// checkDevice fails if a side that has run was not held to AVX2 as it should be.
func (j job) checkDevice(t timing) error {
	if j.AVX2 && t.Seconds != nil && !slices.Contains(strings.Split(t.Device, ", "), "avx2") {
		return fmt.Errorf("it ran on %q, and not on AVX2 alone", t.Device)
	}
	return nil
}

func logTiming(w work, side string, t timing) {
	if t.Device != "" {
		side += " (" + t.Device + ")"
	}
	line := fmt.Sprintf("%v: %s: %.2f s", w, side, t.Seconds)
	if w.Kind == sft {
		line += fmt.Sprintf(", %d tokens a step, first loss %.4f", t.Tokens, t.FirstLoss)
	}
	if t.PeakBytes > 0 {
		line += fmt.Sprintf(", %d MB", t.PeakBytes/1e6)
	}
	log.Print(line)
}
