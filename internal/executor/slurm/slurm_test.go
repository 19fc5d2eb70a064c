package slurm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pathfinder/internal/executor"
	"pathfinder/internal/stage"
)

func TestArguments(t *testing.T) {
	r := stage.Resources{Partition: "gpu", Account: "lab", Time: "30", GPUs: 1, GPUType: "h100", CPUs: 8, Memory: "64G", Args: []string{"--qos=long", "--gres=scratch:1"}, MaxTasks: 4}
	got := strings.Join(arguments(executor.Array{Name: "n", Tasks: 10, Command: []string{"/p f", "task"}, Logs: "/5%j", Resources: r}), " ")
	const want = "--requeue --signal=B:USR1@180 --partition=gpu --account=lab --time=30 --mem=64G --cpus-per-task=8 --gres=gpu:h100:1,scratch:1 --qos=long --array=0-9%4 " +
		"--parsable --job-name=n --nodes=1 --ntasks=1 --export=ALL --output=/5%%j/n.%a.log --error=/5%%j/n.%a.log --open-mode=append /dev/stdin /p f task"
	if got != want {
		t.Error(got)
	}
}

func TestLimitReadsEachOfSbatchsFormats(t *testing.T) {
	for text, want := range map[string]string{"90": "1h30m0s", "2:30": "2m30s", "1:02:03": "1h2m3s", "1-2": "26h0m0s", "1-2:03": "26h3m0s", "1-2:03:04": "26h3m4s"} {
		if got := (stage.Resources{Time: text}).Limit().String(); got != want {
			t.Errorf("%s is %s", text, got)
		}
	}
}

func TestAJobGetsNoSecretAndNothingOfAnEnclosingJob(t *testing.T) {
	const kept = "PATH=x SLURM_CONF=x SBATCH_ACCOUNT=x TOKENIZERS_PARALLELISM=x HF_HOME=x"
	const rest = " HF_TOKEN=x OPENAI_API_KEY=x AWS_SECRET_ACCESS_KEY=x PGPASSWORD=x SLURM_JWT=x SLURM_ARRAY_TASK_ID=3 SBATCH_WAIT=1 SQUEUE_PARTITION=x CUDA_VISIBLE_DEVICES=1"
	if got := strings.Join(clean(strings.Fields(kept+rest)), " "); got != kept {
		t.Error(got)
	}
}

func TestOneSqueueAnswersManyQuestions(t *testing.T) {
	dir := t.TempDir()
	squeue := "#!/bin/sh\necho >> \"$0.calls\"\necho 'N/A|NODE_FAIL|a|None\n0|COMPLETED|b|None\n1|SOME_NEW_STATE|b|Held'"
	if err := os.WriteFile(filepath.Join(dir, "squeue"), []byte(squeue), 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	var q Queue
	ask := func(name string, since time.Time) string {
		states, err := q.States(t.Context(), name, since)
		return fmt.Sprint(states == nil, states, err)
	}
	start := time.Now()
	got := []string{ask("a", start), ask("b", start), ask("gone", start), ask("new", time.Now())}
	const want = "false map[0:{4 NODE_FAIL}] <nil>; false map[0:{3 COMPLETED} 1:{1 its job is SOME_NEW_STATE (Held)}] <nil>; false map[] <nil>; true map[] <nil>"
	if calls, _ := os.ReadFile(filepath.Join(dir, "squeue.calls")); strings.Join(got, "; ") != want || len(calls) != 1 {
		t.Errorf("%d calls gave %s", len(calls), got)
	}
}

func TestWhatEachRefusalOfSbatchLeadsTo(t *testing.T) {
	defer func(fastest, slowest time.Duration) { fastestPoll, slowestPoll = fastest, slowest }(fastestPoll, slowestPoll)
	fastestPoll, slowestPoll = time.Millisecond, time.Millisecond
	const timedOut, limited = "Socket timed out on send/recv operation", "QOSMaxSubmitJobPerUserLimit"
	for _, c := range []struct{ said, listed, want string }{
		{timedOut, "", "4 calls: job 7"},
		{timedOut, "N/A|PENDING|pf-new|None", "1 calls: job pf-new"},
		{limited, "0|RUNNING|pf-adopted|None", "4 calls: job 7"},
		{limited, "N/A|RUNNING|bash|None", "2 calls: the job is over"},
		{"Invalid job array specification", "", "1 calls: the job is over"},
		{"QOSMaxWallDurationPerJobLimit: Job violates accounting/QOS policy (job submit limit)", "0|RUNNING|pf-other|None", "1 calls: sbatch failed"},
		{"Invalid partition name specified", "", "1 calls: sbatch failed"},
	} {
		dir := t.TempDir()
		t.Setenv("PATH", dir)
		// sbatch fails three times, and squeue once.
		sbatch := "#!/bin/sh\nprintf x >> \"$0.calls\"; read n < \"$0.calls\"; [ $n = xxxx ] && echo 7 && exit\necho '" + c.said + "' >&2; exit 1"
		squeue := "#!/bin/sh\n[ -e \"$0.up\" ] || { echo > \"$0.up\"; exit 1; }\necho '" + c.listed + "'"
		receipt, err := os.Create(filepath.Join(dir, "receipt"))
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "sbatch"), []byte(sbatch), 0o777), os.WriteFile(filepath.Join(dir, "squeue"), []byte(squeue), 0o777)); err != nil {
			t.Fatal(err)
		}
		got, err := new(Queue).Submit(t.Context(), executor.Array{Name: "pf-new", Receipt: receipt, Logf: t.Logf})
		if receipt.Close(); err != nil {
			got = err.Error()
		}
		if calls, _ := os.ReadFile(filepath.Join(dir, "sbatch.calls")); !strings.HasPrefix(fmt.Sprintf("%d calls: %s", len(calls), got), c.want) {
			t.Errorf("%+v: %d calls gave %s", c, len(calls), got)
		}
	}
}
