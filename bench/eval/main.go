// Command eval times the real pf's eval stage on two models' responses, beside
// SciPy taking the same intervals from the scores. From the repository's root:
//
//	go run ./bench/eval -python python3
//
// Ours also reads and scores the responses, and makes every split and table.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const pipeline = `
source "responses" { path = "rows.jsonl" }
eval "final" { input = source.responses }
`

// benchmarkRows is the slowest size: the largest that is resampled.
const benchmarkRows = 5000

func main() {
	rows := flag.Int("rows", 100_000, "responses, of both models together")
	python := flag.String("python", "", "a Python with SciPy and pyarrow; with none, only pf is timed")
	flag.Parse()
	if err := run(*rows, *python); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(rows int, python string) error {
	dir, err := os.MkdirTemp("", "pf-eval-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for name, content := range map[string][]byte{"p.hcl": []byte(pipeline), "rows.jsonl": responses(rows)} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o666); err != nil {
			return err
		}
	}
	pf := filepath.Join(dir, "pf")
	if _, err := output("", "go", "build", "-o", pf, "./cmd/pf"); err != nil {
		return err
	}
	if _, err := output(dir, pf, "run", "p.hcl", "--target", "source.responses"); err != nil {
		return err
	}
	start := time.Now()
	if _, err := output(dir, pf, "run", "p.hcl"); err != nil {
		return err
	}
	ours := time.Since(start).Seconds()
	fmt.Printf("pf     %d rows in %.2f s\n", rows, ours)
	if python == "" {
		return nil
	}
	said, err := output("", python, "bench/eval/scipy_peer.py", filepath.Join(dir, "out", "eval.final"))
	if err != nil {
		return err
	}
	theirs, err := strconv.ParseFloat(strings.TrimSpace(said), 64)
	fmt.Printf("SciPy  %d rows in %.2f s\nratio  %.1f\n", rows, theirs, theirs/ours)
	return err
}

func output(dir, name string, args ...string) (string, error) {
	var log bytes.Buffer
	command := exec.Command(name, args...)
	command.Dir, command.Stderr = dir, &log
	said, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, &log)
	}
	return string(said), nil
}

func responses(rows int) []byte {
	var lines bytes.Buffer
	random, encoder := rand.New(rand.NewPCG(1, 1)), json.NewEncoder(&lines)
	for i := range rows {
		var trace strings.Builder
		for _, label := range "ABCD"[:1+random.IntN(4)] {
			fmt.Fprintf(&trace, "The <finding>sign %d</finding> is typical of it. With <fact>its course</fact>, we <refute>option %c</refute>.\n\n", i, label)
		}
		_ = encoder.Encode(map[string]any{ // a buffer takes any write
			"id": strconv.Itoa(i / 2), "source": fmt.Sprint("set", i/2/benchmarkRows), "model": []string{"base", "tuned"}[i%2],
			"question": fmt.Sprintf("What does case %d show?", i/2), "answer": "A",
			"options":  []map[string]string{{"label": "A", "text": "gout"}, {"label": "B", "text": "lupus"}, {"label": "C", "text": "sepsis"}, {"label": "D", "text": "trauma"}},
			"kind":     "choice",
			"response": fmt.Sprintf("%s<answer>%c</answer>", &trace, 'A'+random.IntN(3-i%2)),
		})
	}
	return lines.Bytes()
}
