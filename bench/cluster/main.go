// Command cluster times the real pf on a Slurm cluster of two one-core nodes, which it
// starts on this machine as root, and times a plan of many shards. From the repository's root:
//
//	make bench-cluster ARGS='-shards 0'  # only predict, on one task and on two
//	make bench-cluster ARGS='-rows 0'    # only the plan
//
// It exits 1 if a figure misses its bar.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"pathfinder/bench/internal/process"
	"pathfinder/internal/dataset"
	"pathfinder/internal/executor/slurm/slurmtest"
	"pathfinder/internal/runner"
)

const (
	leastSpeedUp = 1.8
	longestPlan  = 2 * time.Second
	rowsInShard  = 530 // a little over the mean, so that there are enough shards
)

const pipeline = `
variable "tasks" { default = 2 }
slurm {
  cpus            = 1
  max_tasks       = var.tasks
  shards_per_task = 1000
}
source "rows" { path = "rows.jsonl" }
predict "answers" {
  model      = %q
  input      = source.rows
  min_tokens = 32
  max_tokens = 32
}
eval "scores" { input = predict.answers }
`

// bench is pf, and a folder with the pipeline.
type bench struct {
	binary, dir string
	env         []string
}

func main() {
	rows := flag.Int("rows", 60_000, "the `questions` that predict answers")
	shards := flag.Int("shards", 10_000, "about how many `shards` to plan")
	model := flag.String("model", "internal/model/testdata/qwen3", "the model's `folder`")
	flag.Parse()
	if err := run(*model, *rows, *shards); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(model string, rows, shards int) (err error) {
	b := bench{env: os.Environ()}
	if b.dir, err = os.MkdirTemp("", "pf-cluster-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.binary, err = process.PF(); err != nil {
		return err
	}
	if model, err = filepath.Abs(model); err != nil {
		return err
	}
	if err := os.WriteFile(b.path("p.hcl"), fmt.Appendf(nil, pipeline, model), 0o666); err != nil {
		return err
	}
	if rows > 0 {
		err = b.scaling(rows)
	}
	if shards > 0 {
		err = errors.Join(err, b.planning(shards))
	}
	return err
}

func (b bench) path(names ...string) string { return filepath.Join(b.dir, filepath.Join(names...)) }

// scaling goes by the stage's own seconds, which run while any of its tasks does. Each run
// has a store of its own, or the second would find its shards written already.
func (b bench) scaling(rows int) error {
	if err := b.writeRows(rows); err != nil {
		return err
	}
	cluster, err := slurmtest.Start(1)
	if err != nil {
		return err
	}
	defer cluster.Stop()
	b.env = append(b.env, cluster.Env)
	var seconds []float64
	var hashes []string
	for _, tasks := range []string{"1", "2"} {
		var report struct{ Stages []runner.Outcome }
		if _, err := b.pf(&report, "run", "--executor", "slurm", "--var", "tasks="+tasks, "--target", "predict.answers", "--store", "store-"+tasks, "--out", "out-"+tasks); err != nil {
			return err
		}
		answers := report.Stages[1]
		manifest, err := dataset.ReadManifest(answers.Path)
		if err != nil {
			return err
		}
		fmt.Printf("predict, %d rows in %d shards, on %s of one core: %.1f s\n", answers.Rows, len(manifest.Shards), tasks, answers.Seconds)
		seconds, hashes = append(seconds, answers.Seconds), append(hashes, manifest.Hash)
	}
	speedUp := seconds[0] / seconds[1]
	fmt.Printf("speed-up: %.2f×\n", speedUp)
	switch {
	case hashes[0] != hashes[1]:
		return errors.New("the two runs gave different answers")
	case speedUp < leastSpeedUp:
		return fmt.Errorf("the bar is %g×", leastSpeedUp)
	}
	return nil
}

// planning has the source cached, so the plan checks each of its shards and looks it up in the later stages.
func (b bench) planning(shards int) error {
	rows := shards * rowsInShard
	if err := b.writeRows(rows); err != nil {
		return err
	}
	if _, err := b.pf(new(any), "run", "--target", "source.rows"); err != nil {
		return err
	}
	manifest, err := dataset.ReadManifest(b.path("out", "source.rows"))
	if err != nil {
		return err
	}
	times := make([]time.Duration, 5)
	for i := range times {
		var plan runner.Plan
		usage, err := b.pf(&plan, "plan", "--executor", "slurm")
		if err != nil {
			return err
		}
		if times[i] = usage.Wall; plan.Stages[0].Status != runner.Cached || plan.Stages[2].Rows != rows {
			return fmt.Errorf("the plan is %+v", plan.Stages)
		}
	}
	slices.Sort(times)
	fmt.Printf("plan, %d rows in %d shards: %.2f s (the median of %d; at most %.2f s)\n", rows, len(manifest.Shards), times[2].Seconds(), len(times), times[4].Seconds())
	if times[2] > longestPlan {
		return fmt.Errorf("the bar is %v", longestPlan)
	}
	return nil
}

func (b bench) writeRows(rows int) error {
	file, err := os.Create(b.path("rows.jsonl"))
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	for i := range rows {
		fmt.Fprintf(w, `{"question":"Case %d?","answer":"Yes"}`+"\n", i)
	}
	return errors.Join(w.Flush(), file.Close())
}

func (b bench) pf(into any, command string, args ...string) (process.Usage, error) {
	pf := exec.Command(b.binary, append([]string{command, "p.hcl", "--json"}, args...)...)
	pf.Dir, pf.Env = b.dir, b.env
	return process.JSON(pf, nil, into)
}
