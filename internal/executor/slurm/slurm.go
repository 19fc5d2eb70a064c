// Package slurm is the queue of a Slurm cluster. It needs sbatch, squeue, scancel and
// scontrol, and no accounting.
package slurm

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"pathfinder/internal/stage"
	"pathfinder/internal/tail"
)

// commandTimeout is far over Slurm's own MessageTimeout.
const commandTimeout = 2 * time.Minute

// Queue implements [executor.Queue]. Its zero value is ready.
type Queue struct{ listing listing }

// Name implements [executor.Queue].
func (*Queue) Name() string { return "slurm" }

// Grant implements [executor.Queue].
func (*Queue) Grant(asked stage.Resources) stage.Resources { return asked }

// Check fails if this machine cannot submit jobs.
func Check() error {
	for _, name := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("--executor slurm needs a machine that can submit jobs: %w", err)
		}
	}
	return nil
}

// Cancel implements [executor.Queue].
func (*Queue) Cancel(name string) (bool, error) {
	_, err := call(context.Background(), "scancel", "--me", "--name="+name)
	return false, err
}

// Node is this machine's name in the cluster, if the process is a job.
func Node() string { return os.Getenv("SLURMD_NODENAME") }

// CPUs is how many this job was given, or 0. Not every cluster holds a job to them.
func CPUs() int {
	n, _ := strconv.Atoi(os.Getenv("SLURM_CPUS_ON_NODE"))
	return n
}

// Requeue has Slurm end the job that this process is, and start it again.
func Requeue() error {
	id := os.Getenv("SLURM_JOB_ID")
	if array := os.Getenv("SLURM_ARRAY_JOB_ID"); array != "" { // one task's own id is the whole array's
		id = array + "_" + os.Getenv("SLURM_ARRAY_TASK_ID")
	}
	_, err := call(context.Background(), "scontrol", "requeue", id)
	return err
}

func call(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var output bytes.Buffer
	command := exec.CommandContext(ctx, name, args...)
	command.Stdout = &output
	err := run(command, os.Environ())
	return output.String(), err
}

func run(command *exec.Cmd, environ []string) error {
	var said tail.Buffer
	command.Env, command.Stderr = clean(environ), &said
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C must not cut a submission short
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s failed (%w)%s", command.Args[0], err, said.Quote())
	}
	return nil
}

var (
	secretName = regexp.MustCompile(`(?i)(^|_)((API|ACCESS)?KEYS?|TOKENS?|SECRETS?|CREDENTIALS?|JWT|PAT)(_|$)|PASSW(OR)?D`)
	// These would change what a command does, or belong to a job that this process runs in.
	meddlingName = regexp.MustCompile(`^(SQUEUE_|SCANCEL_|SLURMD?_|SBATCH_(WAIT|ARRAY_INX|CLUSTERS|GET_USER_ENV|GPUS|GRES)|CUDA_VISIBLE_DEVICES$)`)
	neededNames  = []string{"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS"}
)

// clean leaves out whatever is named like a secret. sbatch hands its whole environment
// to the job, and the controller keeps it on disk; yet a job needs the rest, for its
// modules and its Python.
func clean(environ []string) []string {
	return slices.DeleteFunc(append([]string{}, environ...), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return secretName.MatchString(name) || meddlingName.MatchString(name) && !slices.Contains(neededNames, name)
	})
}
