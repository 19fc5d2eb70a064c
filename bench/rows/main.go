// Command rows times the real pf on generated rows of a real size, through the
// four teacher stages with the rules. From the repository's root:
//
//	go run ./bench/rows -rows 100000,1000000
//
// It exits 1 if a figure misses its bar. A million rows take about 8 GB of disk.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"pathfinder/bench/generate"
	"pathfinder/bench/internal/process"
	"pathfinder/internal/runner"
)

const reruns = 5 // of which the median is shown

func main() {
	sizes := flag.String("rows", "100000,1000000", "the `sizes` to run, with commas between")
	flag.Parse()
	if err := run(os.Stdout, *sizes); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, sizes string) error {
	dir, err := os.MkdirTemp("", "pf-rows-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	pf := filepath.Join(dir, "pf")
	if said, err := exec.Command("go", "build", "-o", pf, "./cmd/pf").CombinedOutput(); err != nil {
		return fmt.Errorf("build pf: %w\n%s", err, said)
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "rows\tinput\ttime\tCPU time\trows/s\tpeak memory\trerun")
	var misses []error
	for size := range strings.SplitSeq(sizes, ",") {
		rows, err := strconv.Atoi(size)
		if err != nil || rows < 1 {
			return fmt.Errorf("-rows: %q is not a number of rows", size)
		}
		fmt.Fprintf(os.Stderr, "Running %d rows on %d cores.\n", rows, runtime.GOMAXPROCS(0))
		m, err := measure(pf, filepath.Join(dir, "work"), rows)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%d\t%d MB\t%.1f s\t%.1f s\t%.0f\t%d MB\t%.3f s\n", rows, m.inputBytes/1e6,
			m.wall.Seconds(), m.cpu.Seconds(), float64(rows)/m.wall.Seconds(), m.peakBytes/1e6, m.rerun.Seconds())
		misses = append(misses, m.misses())
	}
	return errors.Join(misses...)
}

// usage is what one process took.
type usage struct {
	wall, cpu time.Duration
	peakBytes int64
}

type measurement struct {
	rows       int
	inputBytes int64
	usage
	rerun time.Duration
}

// misses holds a measurement against the bars. They are set for 100,000 rows;
// above that, time may grow in proportion and memory to a gigabyte.
func (m measurement) misses() error {
	const base = 100_000
	scale := max(1, float64(m.rows)/base)
	megabytes := 500.0
	if m.rows > base {
		megabytes = 1000
	}
	check := func(what string, got, bar float64, unit string) error {
		if got <= bar {
			return nil
		}
		return fmt.Errorf("%d rows: %s is %.3f %s, and the bar is %g %[4]s", m.rows, what, got, unit, bar)
	}
	return errors.Join(
		check("the time", m.wall.Seconds(), 120*scale, "s"),
		check("the peak memory", float64(m.peakBytes)/1e6, megabytes, "MB"),
		check("the rerun", m.rerun.Seconds(), 0.2*scale, "s"))
}

func measure(pf, dir string, rows int) (m measurement, err error) {
	defer os.RemoveAll(dir)
	m.rows = rows
	if m.inputBytes, err = generate.Project(dir, rows); err != nil {
		return m, err
	}
	if m.usage, err = runPipeline(pf, dir, rows, runner.Ran); err != nil {
		return m, err
	}
	times := make([]time.Duration, reruns)
	for i := range times {
		again, err := runPipeline(pf, dir, rows, runner.Cached)
		if err != nil {
			return m, err
		}
		times[i] = again.wall
	}
	slices.Sort(times)
	m.rerun = times[reruns/2]
	return m, nil
}

// runPipeline fails unless every stage ends as wanted, with all the rows.
func runPipeline(pf, dir string, rows int, want runner.Status) (usage, error) {
	var log bytes.Buffer
	command := exec.Command(pf, "run", "p.hcl", "--json")
	command.Dir, command.Stderr = dir, &log
	start := time.Now()
	printed, err := command.Output()
	wall := time.Since(start)
	if err != nil {
		return usage{}, fmt.Errorf("pf run: %w\n%s", err, &log)
	}
	var report struct{ Stages []runner.Outcome }
	if err := json.Unmarshal(printed, &report); err != nil {
		return usage{}, err
	}
	for _, o := range report.Stages {
		if o.Status != want || o.Rows != rows {
			return usage{}, fmt.Errorf("%s: want %s with %d rows, got %+v", o.Address, want, rows, o)
		}
	}
	state := command.ProcessState
	peak := process.PeakBytes(state)
	return usage{wall, state.UserTime() + state.SystemTime(), peak}, nil
}
