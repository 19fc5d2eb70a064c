// Command commands times the commands of the real pf that need no model, on generated
// rows of a real size, and beside a peer where there is one. From the repository's root:
//
//	make bench-commands
//	make bench-commands ARGS="-rows 1000000 -only traces" # takes about 20 GB of disk
//	make bench-commands ARGS="-rows 1500000 -only read"   # files of 1 GB
//
// Our time is the whole process's, and a peer's leaves out starting Python and its
// imports. It exits 1 if a result is wrong, or a figure misses its target.
package main

import (
	"bufio"
	"cmp"
	"context"
	_ "embed" // the peers
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"pathfinder/bench/internal/process"
)

//go:embed peers.py
var peers string

// groups are in the order of the memory that they take here, since a child's peak starts at its parent's.
var groups = []struct {
	name string
	time func(*trial) error
}{
	{"traces", (*trial).traces},
	{"eval", (*trial).eval},
	{"read", (*trial).read},
	{"tokenise", (*trial).tokenise},
}

func main() {
	sizes := flag.String("rows", "100,100000", "the `sizes` to run, with commas between")
	only := flag.String("only", "", "a `pattern` for the groups to run, of traces, eval, read and tokenise")
	flag.Parse()
	if err := run(*sizes, *only); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(sizes, only string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	var counts []int
	for size := range strings.SplitSeq(sizes, ",") {
		rows, err := strconv.Atoi(size)
		if err != nil || rows < 2 || rows%2 != 0 { // half are each model's
			return fmt.Errorf("-rows: %q is not an even number of rows", size)
		}
		counts = append(counts, rows)
	}
	pf, err := process.PF()
	if err != nil {
		return err
	}
	results := newTable(os.Stdout)
	for _, group := range groups {
		if !wanted.MatchString(group.name) {
			continue
		}
		for _, rows := range counts {
			if err := (&trial{table: results, binary: pf, rows: rows}).run(group.time); err != nil {
				return fmt.Errorf("%s, %d rows: %w", group.name, rows, err)
			}
		}
	}
	fmt.Printf("\nOn %d cores, with %s.\n", runtime.GOMAXPROCS(0), runtime.Version())
	return errors.Join(results.misses...)
}

// trial is one group of commands at one size, in a folder of its own.
type trial struct {
	*table
	*generator
	binary, dir string
	rows        int
}

func (t *trial) run(group func(*trial) error) (err error) {
	if t.generator, err = newGenerator(samplePath); err != nil {
		return err
	}
	if t.dir, err = os.MkdirTemp("", "pf-commands-"); err != nil {
		return err
	}
	defer os.RemoveAll(t.dir)
	return group(t)
}

func (t *trial) path(name string) string { return filepath.Join(t.dir, name) }

// create writes a file, and dates it back: one of this very moment is hashed twice,
// in case it is still being written.
func (t *trial) create(name string, write func(io.Writer) error) error {
	file, err := os.Create(t.path(name))
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(write(buffer), buffer.Flush(), file.Sync(), file.Close(), os.Chtimes(file.Name(), time.Time{}, time.Now().Add(-time.Hour)))
}

func (t *trial) writePipeline(text string) error {
	return os.WriteFile(t.path("p.hcl"), []byte(text), 0o666)
}

func (t *trial) pf(args ...string) *exec.Cmd {
	command := exec.Command(t.binary, args...)
	command.Dir = t.dir
	return command
}

// runPipeline fails unless the last stage ends as wanted, and every stage has all the rows.
func (t *trial) runPipeline(want string, flags ...string) (process.Usage, error) {
	var report struct {
		Stages []struct {
			Address, Status string
			Rows            int
		}
	}
	usage, err := process.JSON(t.pf(append([]string{"run", "p.hcl", "--json"}, flags...)...), nil, &report)
	for i, s := range report.Stages {
		if s.Rows != t.rows || i == len(report.Stages)-1 && s.Status != want {
			return usage, fmt.Errorf("%s %s with %d rows", s.Address, s.Status, s.Rows)
		}
	}
	return usage, err
}

// peer runs a function of peers.py, which fails if its result is not ours, and returns the seconds that it took.
func (t *trial) peer(args ...string) (seconds []float64, err error) {
	command := process.Python(context.Background(), peers, args...)
	command.Dir = t.dir
	command.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_HOME="+t.dir) // or it waits to count a download
	_, err = process.JSON(command, nil, &seconds)
	return seconds, err
}

// median measures something until it has done so five times, or a second has passed.
func median(measure func() (process.Usage, error)) (process.Usage, error) {
	var tries []process.Usage
	for start := time.Now(); len(tries) < 5 && time.Since(start) < time.Second; {
		usage, err := measure()
		if err != nil {
			return usage, err
		}
		tries = append(tries, usage)
	}
	slices.SortFunc(tries, func(a, b process.Usage) int { return cmp.Compare(a.Wall, b.Wall) })
	return tries[len(tries)/2], nil
}
