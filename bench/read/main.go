// Command read times `pf run` on one source beside datasets, which loads the same
// file and writes it as Parquet. From the repository's root, with PYTHON naming a
// Python that has datasets:
//
//	go run ./bench/read -mb 10,1000
//
// Our time is the whole process's, and the peer's leaves out starting Python and its
// imports. It exits 1 if a figure misses its bar. 1000 MB takes about 6 GB of disk.
package main

import (
	"bytes"
	"cmp"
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

	"pathfinder/bench/internal/process"
)

const (
	maxBytesPerRow = 64
	// Below this many more rows, the growth of memory is lost in that of fixed buffers.
	minRowsForGrowth = 1_000_000
	// Files below this size are timed several times, and the median is shown.
	smallMB, smallTries = 50, 3
)

func main() {
	sizes := flag.String("mb", "10,1000", "the `sizes` of the files in megabytes, rising, with commas between")
	formats := flag.String("formats", "jsonl,csv,parquet", "the `formats`, with commas between")
	flag.Parse()
	if err := run(os.Stdout, *sizes, *formats); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, sizes, formats string) error {
	dir, err := os.MkdirTemp("", "pf-read-")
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
	fmt.Fprintln(table, "format\tfile\trows\tpf\tdatasets\tspeed-up\tpf CPU\tdatasets CPU\tpf memory\tgrowth a row")
	var misses []error
	for format := range strings.SplitSeq(formats, ",") {
		var smallest usage
		for size := range strings.SplitSeq(sizes, ",") {
			mb, err := strconv.Atoi(size)
			if err != nil || mb < 1 {
				return fmt.Errorf("-mb: %q is not a number of megabytes", size)
			}
			fmt.Fprintf(os.Stderr, "Reading %d MB of %s on %d cores.\n", mb, format, runtime.GOMAXPROCS(0))
			ours, peer, err := measure(pf, filepath.Join(dir, "rows."+format), mb)
			if err != nil {
				return err
			}
			smallest = cmp.Or(smallest, ours)
			growth := "-"
			if more := ours.Rows - smallest.Rows; more >= minRowsForGrowth {
				perRow := (ours.peakBytes - smallest.peakBytes) / int64(more)
				if growth = fmt.Sprintf("%d B", perRow); perRow > maxBytesPerRow {
					misses = append(misses, fmt.Errorf("%s: memory grows by %s a row, and the bar is %d B", format, growth, maxBytesPerRow))
				}
			}
			if ours.Wall > peer.Wall {
				misses = append(misses, fmt.Errorf("%d MB of %s: pf is slower than datasets", mb, format))
			}
			fmt.Fprintf(table, "%s\t%d MB\t%d\t%.2f s\t%.2f s\t%.2f×\t%.2f s\t%.2f s\t%d MB\t%s\n",
				format, mb, ours.Rows, ours.Wall, peer.Wall, peer.Wall/ours.Wall, ours.CPU, peer.CPU, ours.peakBytes/1e6, growth)
		}
	}
	return errors.Join(misses...)
}

// usage is what one reading took, in seconds.
type usage struct {
	Rows      int
	Wall, CPU float64
	peakBytes int64
}

func measure(pf, path string, mb int) (ours, peer usage, err error) {
	defer os.Remove(path)
	g, err := newGenerator()
	if err != nil {
		return ours, peer, err
	}
	rows, err := g.write(path, int64(mb)*1e6)
	// A file of this very moment is hashed twice, in case it is still being written.
	if err = errors.Join(err, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))); err != nil {
		return ours, peer, err
	}
	median := func(read func(work string) (usage, error)) (usage, error) {
		tries := make([]usage, 1)
		if mb < smallMB {
			tries = make([]usage, smallTries)
		}
		for i := range tries {
			work := filepath.Join(filepath.Dir(path), "work")
			if err := os.Mkdir(work, 0o777); err != nil {
				return usage{}, err
			}
			u, err := read(work)
			if err == nil && u.Rows != rows {
				err = fmt.Errorf("%d rows were read of %d", u.Rows, rows)
			}
			if tries[i], err = u, errors.Join(err, os.RemoveAll(work)); err != nil {
				return u, err
			}
		}
		slices.SortFunc(tries, func(a, b usage) int { return cmp.Compare(a.Wall, b.Wall) })
		return tries[len(tries)/2], nil
	}
	if ours, err = median(func(work string) (usage, error) { return runOurs(pf, path, work) }); err != nil {
		return ours, peer, err
	}
	peer, err = median(func(work string) (usage, error) { return runPeer(path, work) })
	return ours, peer, err
}

func runOurs(pf, path, work string) (usage, error) {
	if err := os.WriteFile(filepath.Join(work, "p.hcl"), fmt.Appendf(nil, "source \"rows\" { path = %q }\n", path), 0o666); err != nil {
		return usage{}, err
	}
	command := exec.Command(pf, "run", "p.hcl", "--json")
	command.Dir = work
	var report struct{ Stages [1]struct{ Rows int } }
	start := time.Now()
	if err := decodeOutput(command, &report); err != nil {
		return usage{}, err
	}
	wall, state := time.Since(start), command.ProcessState
	peak := process.PeakBytes(state)
	return usage{report.Stages[0].Rows, wall.Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak}, nil
}

func runPeer(path, work string) (u usage, err error) {
	command := exec.Command(cmp.Or(os.Getenv("PYTHON"), "python3"), filepath.Join("bench", "read", "datasets_peer.py"), path, work)
	command.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_HOME="+work) // or it waits to count a download
	err = decodeOutput(command, &u)
	return u, err
}

func decodeOutput(command *exec.Cmd, into any) error {
	var log bytes.Buffer
	command.Stderr = &log
	printed, err := command.Output()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, &log)
	}
	return json.Unmarshal(printed, into)
}
