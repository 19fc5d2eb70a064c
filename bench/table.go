package main

import (
	"cmp"
	"fmt"
	"strings"

	"pathfinder/internal/model"
)

// heading names a line's cells. check.sh takes the first six.
var heading = []string{"work", "`pf`", "peer", "speed-up", "target", "result", "of the limit", "timed through"}

// standIn is the name of the device in kernels/cuda/standin.
const standIn = "stand-in"

// comparison is pf beside one peer.
type comparison struct {
	work
	peer         peer
	mine, theirs timing
	noPeer       string  // why theirs is missing, if it is
	limit        float64 // seconds, or 0 if unknown
}

// lines are c's part of the table.
func (c comparison) lines() [][]string {
	theirs, speedUp, share := c.noPeer, "-", "-"
	if c.noPeer == "" {
		theirs, speedUp = c.figure(c.theirs), fmt.Sprintf("%.2f×", c.speedUp())
	}
	if c.peer.Name != "" {
		theirs = c.peer.Name + ": " + theirs
	}
	if c.limit > 0 {
		share = fmt.Sprintf("%.0f%% (%.2f s)", 100*c.limit/c.mine.median(), c.limit)
	}
	lines := [][]string{{c.String(), c.figure(c.mine), theirs, speedUp, c.target(), c.result(), share, c.mine.Through}}
	if c.MostMemory > 0 && c.noPeer == "" && c.mine.PeakBytes > 0 {
		ratio := float64(c.theirs.PeakBytes) / float64(c.mine.PeakBytes)
		lines = append(lines, []string{
			c.Name + ": peak memory", model.Size(int(c.mine.PeakBytes)), c.peer.Name + ": " + model.Size(int(c.theirs.PeakBytes)),
			fmt.Sprintf("%.2f× less", ratio), fmt.Sprintf("%g× less", 1/c.MostMemory), verdict(ratio*c.MostMemory >= 1), "-", c.mine.Through,
		})
	}
	return lines
}

func (c comparison) figure(t timing) string {
	if rate, unit := c.rate(t); unit != "" {
		return fmt.Sprintf("%.2f s, %.0f %s", t.median(), rate, unit)
	}
	return fmt.Sprintf("%.2f s", t.median())
}

func (c comparison) speedUp() float64 { return c.theirs.median() / c.mine.median() }

func (c comparison) target() string {
	_, unit := c.rate(c.mine)
	var parts []string
	add := func(bar float64, unit string) {
		if bar > 0 {
			parts = append(parts, fmt.Sprintf("%g%s", bar, unit))
		}
	}
	add(c.peer.SpeedUp, "×")
	add(c.LeastRate, " "+unit)
	add(c.MostSeconds, " s")
	return cmp.Or(strings.Join(parts, ", "), "-")
}

func (c comparison) result() string {
	rate, _ := c.rate(c.mine)
	met := rate >= c.LeastRate && (c.MostSeconds == 0 || c.mine.median() <= c.MostSeconds)
	switch {
	case c.mine.Device == standIn:
		return "NOT A GPU FIGURE (stand-in)"
	case c.target() == "-":
		return "-"
	case !met || c.peer.SpeedUp == 0:
		return verdict(met)
	case c.noPeer != "":
		return "unknown without the peer"
	}
	return verdict(c.speedUp() >= c.peer.SpeedUp)
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func markdown(cells []string) string {
	return "| " + strings.NewReplacer("|", `\|`, "\t", " | ").Replace(strings.Join(cells, "\t")) + " |"
}
