//go:build slow && linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"pathfinder/internal/executor/slurm/slurmtest"
)

// sbatchWrapper kills pf, if asked, before the job is queued.
const sbatchWrapper = `#!/bin/sh
if rm "$HOLD/sbatch" 2> /dev/null; then
	script=$(cat)
	kill -9 $PPID
	sleep 3
	echo "$script" | %[1]q "$@"
else
	exec %[1]q "$@"
fi
`

// trainings and predictions count the ablation's compute-heavy stages.
const trainings, predictions = 6, 7

// clusterLab is a lab with the shipped pipelines, in a folder whose name a shell or sbatch could misread.
type clusterLab struct {
	lab
	*slurmtest.Cluster
	args []string
}

func newAblation(t *testing.T, slurm string) clusterLab {
	l := lab{t, filepath.Join(t.TempDir(), `it's 100%j "$(odd)";`)}
	l.check(os.CopyFS(l.dir, os.DirFS("../../pipelines")))
	l.write("p.hcl", l.read("ablation.hcl")+"slurm {\n"+slurm+"\n}\n")
	model, err := filepath.Abs("../../internal/model/testdata/qwen3")
	l.check(err)
	return clusterLab{lab: l, args: []string{"--var-file", "tiny/ablation.hcl", "--var", "policy=" + model, "--limit", "4"}}
}

func newClusterLab(t *testing.T, slurm string) clusterLab {
	l := newAblation(t, slurm)
	sbatch, err := exec.LookPath("sbatch")
	l.check(err)
	l.check(os.Mkdir(filepath.Join(l.dir, "hold"), 0o777))
	l.check(os.Mkdir(filepath.Join(l.dir, "bin"), 0o777))
	l.check(os.WriteFile(filepath.Join(l.dir, "bin", "sbatch"), fmt.Appendf(nil, sbatchWrapper, sbatch), 0o777))
	l.Cluster, err = slurmtest.Start(1)
	l.check(err)
	t.Cleanup(l.Stop)
	return l
}

// start begins a run on the cluster, in which the first task of each given kind is held.
func (l clusterLab) start(holds ...string) *process {
	for _, kind := range holds {
		l.write("hold/"+kind, "")
	}
	p := l.command(`PATH=$PWD/bin:$PATH HOLD=$PWD/hold`, append(slices.Clone(l.args), "--executor", "slurm")...)
	p.Env = append(p.Env, l.Env, "TEACHER=sk-teacher-0123456789", "AWS_SECRET_ACCESS_KEY=sk-other", "PLAIN=kept")
	l.check(p.Start())
	return p
}

// held returns the node on which a kind's task is held, once it is.
func (l clusterLab) held(p *process, kind string) string {
	var node []byte
	l.check(slurmtest.Until(kind+" is held", func() bool {
		node, _ = os.ReadFile(filepath.Join(l.dir, "hold", kind+".held"))
		state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Process.Pid))
		return len(node) > 0 || strings.Contains(string(state), ") Z ")
	}))
	if len(node) == 0 {
		l.Fatalf("the run ended first: %v:\n%s", p.Wait(), &p.stderr)
	}
	return strings.TrimSpace(string(node))
}

// jobs lists a field of each job, as squeue's format names it.
func (l clusterLab) jobs(format string) string {
	text, err := l.Run("squeue", "--states=all", "--array", "--noheader", "--format="+format)
	l.check(err)
	return text
}

func (l clusterLab) ends(p *process, status int, patterns ...string) {
	l.Helper()
	if _ = p.Wait(); p.ProcessState.ExitCode() != status {
		l.Fatalf("%v:\n%s", p.ProcessState, &p.stderr)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(p.stderr.String()) {
			l.Errorf("no %q in:\n%s", pattern, &p.stderr)
		}
	}
}

func (l clusterLab) submitted(want int) {
	l.Helper()
	if names := slices.Compact(slices.Sorted(strings.FieldsSeq(l.jobs("%j")))); len(names) != want {
		l.Errorf("%d jobs were submitted, not %d: %s", len(names), want, names)
	}
}

// TestSlurm gives each case a cluster of its own, so that their waits overlap.
func TestSlurm(t *testing.T) {
	local := newAblation(t, "")
	want := local.finish(local.args...)
	var cases sync.WaitGroup
	for name, test := range map[string]func(*testing.T, map[string]string){
		"BothNodes": testBothNodes, "NodeKilled": testNodeKilled, "TimedOut": testTimedOut, "RunKilled": testRunKilled, "Exec": testExec,
	} {
		cases.Go(func() { t.Run(name, func(t *testing.T) { test(t, want) }) })
	}
	cases.Wait()
}

// testBothNodes also presses Ctrl-C.
func testBothNodes(t *testing.T, want map[string]string) {
	l := newClusterLab(t, "")
	p := l.start("sft", "grpo")
	if l.held(p, "sft") == l.held(p, "grpo") {
		t.Error("two jobs share a node of one CPU")
	}
	l.check(p.Process.Signal(os.Interrupt))
	l.ends(p, exitFailed, "interrupted")
	if jobs := l.jobs("%T"); strings.Contains(jobs, "RUNNING") || strings.Contains(jobs, "PENDING") {
		t.Errorf("Ctrl-C left %s", jobs)
	}
	l.ends(l.start(), 0, `sft.cold_start +resuming after step 1`)
	l.compare(l.results(), want)
	if nodes := strings.Fields(l.jobs("%N")); !slices.Contains(nodes, "n1") || !slices.Contains(nodes, "n2") {
		t.Errorf("the jobs ran on %s", nodes)
	}

	// Resources and the executor are in no key.
	l.write("p.hcl", l.read("ablation.hcl")+`slurm { time = "5" }`)
	p = l.command("", l.args...)
	if l.check(p.Run()); strings.Contains(p.stdout.String(), `"ran"`) {
		t.Error(&p.stdout)
	}
}

func testNodeKilled(t *testing.T, want map[string]string) {
	l := newClusterLab(t, "")
	p := l.start("sft")
	node := l.held(p, "sft")
	l.check(l.Kill(node))
	l.ends(p, 0, "sft.cold_start +task 0 started on "+slurmtest.Nodes[1-slices.Index(slurmtest.Nodes, node)])
	l.compare(l.results(), want)
}

// testTimedOut has a training heed its warning, and a prediction, which has nothing to save, meet its limit.
func testTimedOut(t *testing.T, want map[string]string) {
	l := newClusterLab(t, `time = "1"`)
	p := l.start("sft", "predict")
	l.ends(p, 0, `sft.cold_start +its time limit is near`, `sft.cold_start +resuming after step 1`, `predict.* reached its time limit .* is queued again`)
	l.compare(l.results(), want)
	if n := strings.Count(l.jobs("%j"), "pf-sft"); n != 1 {
		t.Errorf("the training was submitted %d times, and should have queued itself again", n)
	}
}

func testRunKilled(t *testing.T, want map[string]string) {
	l := newClusterLab(t, "")
	l.ends(l.start("sbatch", "sft"), -1)
	p := l.start() // while that sbatch is still on its way
	l.held(p, "sft")
	l.check(p.Process.Kill())
	l.ends(p, -1)

	gc := exec.Command("pf", "gc", "--models", "--checkpoints")
	gc.Dir, gc.Env = l.dir, append(os.Environ(), l.Env)
	if said, err := gc.CombinedOutput(); err == nil || !strings.Contains(string(said), "is using the store") {
		t.Errorf("gc beside a job: %v: %s", err, said)
	}
	// The training ends with no run to see it, and gc spares its model.
	l.check(os.Remove(filepath.Join(l.dir, "hold", "sft.held")))
	l.check(slurmtest.Until("the jobs are over", func() bool { return strings.Trim(l.jobs("%t"), "CD\n") == "" }))
	gc = exec.Command("pf", "gc", "--models")
	gc.Dir, gc.Env = l.dir, append(os.Environ(), l.Env)
	l.check(gc.Run())

	l.ends(l.start(), 0, `sft.cold_start +adopting`)
	l.compare(l.results(), want)
	l.submitted(trainings + predictions)
}

const execOnCluster = `
variable "secret" { default = "sk-in-a-variable" }
slurm { retries = 1 }
llm "unused" {
  model       = "m"
  base_url    = "http://localhost:1/v1"
  api_key_env = "TEACHER"
}
source "s" {
  for_each = range(6)
  path     = "${each.key}.jsonl"
}
exec "x" {
  input   = source.s
  command = ["sh", "x.sh"]
  slurm   = { max_tasks = 1, shards_per_task = 2 }
}
`

func testExec(t *testing.T, _ map[string]string) {
	l := newClusterLab(t, "")
	l.args = nil
	l.write("p.hcl", execOnCluster)
	for i := range 6 {
		l.write(fmt.Sprint(i, ".jsonl"), fmt.Sprintf(`{"question": "Case %d?", "answer": "Yes"}`, i))
	}
	l.write("x.sh", "echo no such table >&2; exit 3")
	l.ends(l.start(), exitFailed, `(?s)exec.x: gave up after 2 tries: task 0 failed on n.\. Its log is .*exit status 3.*no such table`)
	l.submitted(2)

	// A job must not run a script other than the one in its key.
	l.write("x.sh", `mkdir alone || exit; env >> env; grep -r sk- .pf/jobs/work >> env; sleep 1; rmdir alone; cat`)
	script := l.read("x.sh")
	_, err := l.Run("scontrol", "update", "PartitionName=main", "State=DOWN")
	l.check(err)
	p := l.start()
	l.check(slurmtest.Until("it is queued", func() bool { return strings.Contains(l.jobs("%T"), "PENDING") }))
	l.write("x.sh", "exit 0")
	_, err = l.Run("scontrol", "update", "PartitionName=main", "State=UP")
	l.check(err)
	l.ends(p, exitFailed, "its script x.sh has changed since the job was submitted")

	l.write("x.sh", script)
	l.ends(l.start(), 0, "6 shards in 3 tasks", "exec.x +ran .*: 6 rows")
	l.submitted(5)
	if env := l.read("env"); strings.Count(env, "PLAIN=kept") != 3 || regexp.MustCompile(`sk-(teacher|other|in-a)`).MatchString(env) {
		t.Errorf("the command's three starts saw:\n%s", env)
	}
}
