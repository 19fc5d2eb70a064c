package runner

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"pathfinder/internal/runner/progress"
)

// Print writes the plan as a table, and what would leave this machine.
func (p Plan) Print(w io.Writer) error {
	if len(p.Stages) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "stage\tstatus\trows\trequests\ttokens in\ttokens out\tcost\twhy")
	for _, s := range p.Stages {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t%s\t%s\n",
			s.Address, s.Status, s.Rows, s.Requests, s.InputTokens, s.OutputTokens, dollars(s.CostUSD), s.Reason)
	}
	fmt.Fprintf(table, "\n%s\n", p.verdict())
	return table.Flush()
}

func (p Plan) verdict() string {
	if !slices.ContainsFunc(p.Stages, func(s Step) bool { return s.Status == WouldRun }) {
		return "Everything is up to date."
	}
	if p.Requests == 0 {
		return "A run would send no requests, and cost nothing."
	}
	lines := []string{fmt.Sprintf("A run would send about %s and %s tokens, repairs included, and cost about %s.",
		english.Plural(int(p.Requests), "request", ""), humanize.Comma(p.InputTokens+p.OutputTokens), dollars(p.CostUSD))}
	for _, t := range p.Teachers {
		line := fmt.Sprintf("Rows would go to %s through %s", t.Host, t.Address)
		if left := max(t.BudgetUSD-t.SpentUSD, 0); t.CostUSD > 0 {
			line += fmt.Sprintf(", which has %s left of its %s", dollars(left), dollars(t.BudgetUSD))
			if t.CostUSD > left {
				line += ": the run would stop there, unless you raise budget_usd"
			}
		}
		lines = append(lines, line+".")
	}
	return strings.Join(lines, "\n")
}

// Print writes the closing tables: the stages, then their scores. A run that
// never began has none.
func (r Report) Print(w io.Writer) error {
	if !slices.ContainsFunc(r.Stages, func(o Outcome) bool { return o.Status != Skipped }) {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "stage\tstatus\trows\tfiltered\trejected\trequests\tcost\ttime")
	shown := false
	for _, o := range r.Stages {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\t%s\t%s\n",
			o.Address, o.word(), o.Rows, o.Filtered, o.Rejected, o.Requests, dollars(o.CostUSD), o.duration())
		shown = shown || o.Path != ""
	}
	for _, o := range r.Stages {
		if len(o.table) > 0 {
			fmt.Fprintf(table, "\n%s\n", o.Address)
		}
		for _, row := range o.table {
			fmt.Fprintln(table, strings.Join(row, "\t"))
		}
	}
	if shown {
		fmt.Fprintf(table, "\nResults are in %s%c\n", shorten(r.out), filepath.Separator)
	}
	return table.Flush()
}

// shorten makes a path relative if it lies under the current folder.
func shorten(path string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}

// word is the status as people read it: to them, Ctrl-C is no failure.
func (o *Outcome) word() string {
	if o.Error == Interrupted {
		return "stopped"
	}
	return string(o.Status)
}

func (o *Outcome) sentence() string {
	text := o.word()
	if o.Status == Ran {
		text += " in " + o.duration()
	}
	text += ": " + english.Plural(o.Rows, "row", "")
	if o.Filtered > 0 {
		text += fmt.Sprintf(", %d filtered", o.Filtered)
	}
	if o.Rejected > 0 {
		text += fmt.Sprintf(", %d rejected", o.Rejected)
	}
	return text
}

func (o *Outcome) duration() string {
	return progress.Duration(time.Duration(o.Seconds * float64(time.Second)))
}

// dollars never rounds a cost down to nothing.
func dollars(usd float64) string {
	if usd > 0 && usd < 0.005 {
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", usd)
}
