package stage

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Resources are what a compute-heavy stage asks of a cluster. They are in no key.
type Resources struct {
	Partition string   `pf:"partition" doc:"The partition. By default Slurm's."`
	Account   string   `pf:"account" doc:"The account to charge."`
	Time      string   `pf:"time" doc:"The limit of each job, as sbatch takes it."`
	GPUs      int      `pf:"gpus" min:"0" doc:"GPUs for each job, as --gres=gpu:TYPE:N. Only an exec can use more than 1."`
	GPUType   string   `pf:"gpu_type" doc:"The type of those GPUs, such as h100."`
	CPUs      int      `pf:"cpus" min:"0" doc:"Cores for each job; 0 is Slurm's default, mostly 1."`
	Memory    string   `pf:"memory" doc:"Memory for each job, such as 64G."`
	Args      []string `pf:"args" doc:"Further arguments of sbatch, each as --name or --name=value."`

	MaxTasks      int     `pf:"max_tasks" min:"1" doc:"The most tasks of one stage that run at once."`
	ShardsPerTask int     `pf:"shards_per_task" min:"1" doc:"Past about this many shards in a task, a stage gets max_tasks more tasks, up to 1,000."`
	Retries       int     `pf:"retries" min:"0" max:"100" doc:"Further tries at a task that fails."`
	Latency       float64 `pf:"latency" min:"0" max:"86400" doc:"Seconds to wait for a file that another machine wrote."`
}

// NewResources returns the defaults. An NFS client trusts its cache for up to a minute.
func NewResources() Resources {
	return Resources{MaxTasks: 8, ShardsPerTask: 16, Retries: 2, Latency: 90}
}

var (
	timePattern   = regexp.MustCompile(`^(?:(\d{1,4})-)?(\d{1,6})(?::(\d{1,2}))?(?::(\d{1,2}))?$`)
	memoryPattern = regexp.MustCompile(`^\d+([KMGTkmgt][Bb]?)?$`)
	// These would hide a job from pf, run it twice over, or hand it another environment.
	ownArguments = regexp.MustCompile(`^--(array|job-name|output|error|open-mode|export|export-file|get-user-env|wrap|wait|test-only|clusters?|uid|ntasks|nodes)(=|$)`)
	gpuArguments = regexp.MustCompile(`^--(gpus(-per-\w+)?=|gres=(.*,)?gpu\b)`)
)

// Check implements [Checker].
func (r Resources) Check() error {
	var problems []error
	if r.Time != "" && !timePattern.MatchString(r.Time) {
		problems = append(problems, Invalid("time", `%q is not a time as sbatch takes it: minutes, "HH:MM:SS" or "D-HH:MM:SS".`, r.Time))
	}
	if r.Memory != "" && !memoryPattern.MatchString(r.Memory) {
		problems = append(problems, Invalid("memory", `%q is not a size as sbatch takes it, such as "64G".`, r.Memory))
	}
	for _, arg := range r.Args {
		switch {
		case !strings.HasPrefix(arg, "--") || arg == "--":
			problems = append(problems, Invalid("args", "Write each argument as --name or --name=value, not as %q.", arg))
		case ownArguments.MatchString(arg):
			problems = append(problems, Invalid("args", "%s is not allowed, since pf has to start and follow each job itself.", arg))
		case gpuArguments.MatchString(arg):
			problems = append(problems, Invalid("args", "Ask for a GPU with gpus and gpu_type, not %s, so that the stage knows to use it.", arg))
		}
	}
	return errors.Join(problems...)
}

// Limit is Time as a duration, or 0 if it is not known.
func (r Resources) Limit() time.Duration {
	parts := timePattern.FindStringSubmatch(r.Time)
	if parts == nil {
		return 0
	}
	units := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if parts[1] == "" && parts[4] == "" { // minutes, or minutes:seconds
		units = []time.Duration{0, time.Minute, time.Second, 0}
	}
	var limit time.Duration
	for i, unit := range units {
		n, _ := strconv.Atoi(parts[i+1]) // a part that is left out is 0
		limit += time.Duration(n) * unit
	}
	return limit
}
