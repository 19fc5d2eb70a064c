package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"pathfinder/internal/executor"
)

// script is the same for every job. Paths reach it as arguments, so none is ever read
// as shell. It waits for a program that was only just written, and then becomes it, so
// that signals need no passing on.
const script = `#!/bin/sh
tries=90
while [ ! -x "$1" ] && [ $((tries -= 1)) -gt 0 ]; do sleep 1; done
exec "$@" "${SLURM_ARRAY_TASK_ID:-0}"
`

// longestWarning is enough to save the checkpoint of a whole 7B model.
const longestWarning = 5 * time.Minute

// These tell apart what sbatch says when it fails.
var (
	unheard  = regexp.MustCompile(`Unable to contact slurm controller|Socket timed out|Zero Bytes were transmitted|temporarily unavailable|in standby mode`)
	full     = regexp.MustCompile(`(Max|Grp)SubmitJob`)
	tooLarge = regexp.MustCompile(`Invalid job array specification`)
)

// Submit waits for a controller that does not answer, and for its turn if the user may
// have no more jobs in the queue and some of those are pf's.
func (q *Queue) Submit(ctx context.Context, a executor.Array) (string, error) {
	if strings.Contains(a.Logs, `\`) { // it drops them, and then reads no pattern
		return "", fmt.Errorf("sbatch cannot write to %s, which has a backslash: choose another folder with --store", a.Logs)
	}
	if err := q.insist(ctx, a); err != nil {
		return "", err
	}
	q.listing.hurry()
	receipt, err := os.ReadFile(a.Receipt.Name())
	lines := strings.Split(strings.TrimSpace(string(receipt)), "\n") // a site's wrapper may speak first
	id, _, _ := strings.Cut(lines[len(lines)-1], ";")
	return "job " + id, err
}

// insist tries once for each listing of the queue. An array is too large in itself if
// it finds no room between two listings that show no job of pf's.
func (q *Queue) insist(ctx context.Context, a executor.Array) error {
	for first, wasIdle := true, false; ; first = false {
		refusal := sbatch(a)
		said := fmt.Sprint(refusal)
		switch {
		case tooLarge.MatchString(said):
			return fmt.Errorf("%w: %w", executor.ErrTooManyTasks, refusal)
		case !full.MatchString(said) && !unheard.MatchString(said):
			return refusal
		case first:
			a.Logf("waiting to submit its job, as %v", refusal)
		}
		arrays, err := q.listing.next(ctx)
		if err != nil {
			return err
		}
		if arrays[a.Name] != nil { // only the answer was lost
			_, err := fmt.Fprintln(a.Receipt, a.Name)
			return err
		}
		idle := !anyLive(arrays)
		if idle && wasIdle && full.MatchString(said) {
			return fmt.Errorf("%w: %w", executor.ErrTooManyTasks, refusal)
		}
		wasIdle = idle
	}
}

func sbatch(a executor.Array) error {
	command := exec.Command("sbatch", arguments(a)...)
	command.Stdin, command.Stdout = strings.NewReader(script), a.Receipt
	return run(command, a.Environ)
}

func arguments(a executor.Array) []string {
	r := a.Resources
	warning := longestWarning
	if limit := r.Limit(); limit > 0 {
		warning = min(warning, limit/10)
	}
	args := []string{"--requeue", fmt.Sprintf("--signal=B:USR1@%.0f", warning.Seconds())}
	option := func(name, value string) {
		if value != "" {
			args = append(args, "--"+name+"="+value)
		}
	}
	option("partition", r.Partition)
	option("account", r.Account)
	option("time", r.Time)
	option("mem", r.Memory)
	if r.CPUs > 0 {
		option("cpus-per-task", fmt.Sprint(r.CPUs))
	}
	gres, extra := resources(a)
	option("gres", strings.Join(gres, ","))
	args = append(args, extra...)

	index := "0"
	if !a.Single {
		index = "%a"
		option("array", fmt.Sprintf("0-%d%%%d", a.Tasks-1, min(r.MaxTasks, a.Tasks)))
	}
	log := filepath.Join(strings.ReplaceAll(a.Logs, "%", "%%"), executor.LogName(a.Name, index))
	return slices.Concat(args, []string{
		"--parsable", "--job-name=" + a.Name, "--nodes=1", "--ntasks=1", "--export=ALL",
		"--output=" + log, "--error=" + log, "--open-mode=append", "/dev/stdin",
	}, a.Command)
}

// resources joins the GPUs to any --gres among the further arguments, since only one counts.
func resources(a executor.Array) (gres, extra []string) {
	r := a.Resources
	if r.GPUs > 0 {
		gres = append(gres, fmt.Sprintf("%s:%d", strings.TrimSuffix("gpu:"+r.GPUType, ":"), r.GPUs))
	}
	for _, arg := range r.Args {
		if value, ok := strings.CutPrefix(arg, "--gres="); ok {
			gres = append(gres, value)
		} else {
			extra = append(extra, arg)
		}
	}
	return gres, extra
}
