// Command share times the real pf pushing generated traces to a folder, beside
// datasets writing the same rows without meta. From the repository's root:
//
//	go run ./bench/share -python python3
//
// Ours also verifies what it reads, hashes and syncs what it writes, and makes the card.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"pathfinder/bench/generate"
	"pathfinder/bench/internal/process"
)

func main() {
	rows := flag.Int("rows", 100_000, "traces to push")
	python := flag.String("python", "", "a Python with datasets; with none, only pf is timed")
	flag.Parse()
	if err := run(*rows, *python); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(rows int, python string) error {
	dir, err := os.MkdirTemp("", "pf-share-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	pf, work := filepath.Join(dir, "pf"), filepath.Join(dir, "work")
	if _, err := generate.Project(work, rows); err != nil {
		return err
	}
	if _, _, err := timed("", "", "go", "build", "-o", pf, "./cmd/pf"); err != nil {
		return err
	}
	var pushing float64
	for _, step := range [][]string{
		{"", "run", "p.hcl"},
		{"push", "push", "out/unfold.rows", "shared"},
		{"push again", "push", "out/unfold.rows", "shared"},
		{"pull", "pull", "shared", "pulled"},
		{"export", "export", "pulled", "traces.jsonl"},
	} {
		_, seconds, err := timed(step[0], work, pf, step[1:]...)
		if err != nil {
			return err
		}
		if step[0] == "push" {
			pushing = seconds
		}
	}
	if python == "" {
		return nil
	}
	said, _, err := timed("datasets", "", python, "bench/share/parquet_peer.py", filepath.Join(work, "out", "unfold.rows"), dir)
	if err != nil {
		return err
	}
	theirs, err := strconv.ParseFloat(strings.TrimSpace(said), 64)
	fmt.Printf("For %d rows, datasets takes %.2f s after its imports: %.1f times a push.\n", rows, theirs, theirs/pushing)
	return err
}

// timed runs a command, and prints what it took unless it has no label.
func timed(label, dir, name string, args ...string) (said string, seconds float64, _ error) {
	var log strings.Builder
	command := exec.Command(name, args...)
	command.Dir, command.Stderr = dir, &log
	start := time.Now()
	printed, err := command.Output()
	if seconds = time.Since(start).Seconds(); err != nil {
		return "", 0, fmt.Errorf("%s: %w\n%s", name, err, &log)
	}
	state := command.ProcessState
	peak := process.PeakBytes(state)
	if label != "" {
		fmt.Printf("%-10s  %6.2f s  %6.2f s of CPU  %4d MB\n", label, seconds, (state.UserTime() + state.SystemTime()).Seconds(), peak/1e6)
	}
	return string(printed), seconds, nil
}
