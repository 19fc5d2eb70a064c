package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"pathfinder/internal/config"
	"pathfinder/internal/dataset"
	"pathfinder/internal/executor/slurm"
	"pathfinder/internal/llm"
	"pathfinder/internal/runner"
)

// reportsJSON annotates the commands whose --json prints one object, come what may.
const reportsJSON = "reports JSON"

// runFlags are those of run and of plan.
type runFlags struct {
	pipelineFlags
	options  runner.Options
	force    []string
	executor string
	json     bool
}

func runCommand() *cobra.Command {
	var f runFlags
	return f.addTo(&cobra.Command{
		Use:   "run FILE",
		Short: "Run what is out of date in a pipeline",
		Long: "Runs the stages whose settings or input have changed, and writes a report. A run can be\n" +
			"stopped at any point: the next one goes on from there, and pays for nothing twice.",
		Example: `  pf run pipelines/full.hcl
  pf run pipelines/full.hcl --var train=questions.csv --limit 64 --target unfold.train
  pf run pipelines/full.hcl --var teacher=gpt-4o --var base_url=https://api.openai.com/v1`,
		SuggestFor: []string{"train", "apply", "start", "eval"},
		RunE: func(command *cobra.Command, args []string) error {
			if err := slurm.Check(); f.executor == "slurm" && err != nil { // before a teacher is paid
				return f.print(command, runner.Report{}, reportObject(nil, err), err)
			}
			report, err := drive(command, &f, args[0], runner.Run, runner.Report.After)
			return f.conclude(command, args[0], report, err)
		},
	})
}

func planCommand() *cobra.Command {
	var f runFlags
	return f.addTo(&cobra.Command{
		Use:   "plan FILE",
		Short: "Say what a run would do, why, and at what cost",
		Long: "Says which stages are cached and why the others are not, estimates requests, tokens and\n" +
			"dollars, and lists the hosts that rows would go to. It sends and spends nothing.",
		Example: `  pf plan pipelines/full.hcl
  pf plan pipelines/full.hcl --var teacher=gpt-4o --var base_url=https://api.openai.com/v1`,
		SuggestFor: []string{"status", "cost"},
		RunE: func(command *cobra.Command, args []string) error {
			plan, err := drive(command, &f, args[0], runner.Foresee, func(second, _ runner.Plan) runner.Plan { return second })
			if err != nil {
				return f.print(command, plan, reportObject(nil, err), err)
			}
			return f.print(command, plan, plan, nil)
		},
	})
}

func (f *runFlags) addTo(command *cobra.Command) *cobra.Command {
	command.Annotations = map[string]string{reportsJSON: ""}
	f.addPipeline(command)
	f.addTargets(command)
	addStoreFlag(command, &f.options.Store)
	flags := command.Flags()
	flags.StringArrayVar(&f.force, "force", nil, "run the stage at this `address` even if it is cached; its stored replies are used")
	flags.BoolVar(&f.options.Refresh, "refresh", false, "buy the replies of the forced stages again")
	flags.IntVar(&f.options.Limit, "limit", 0, "try the first `N` rows of each source; results go to "+runner.TrialDir+"/ under --out")
	addOutFlag(command, &f.options.Out)
	flags.StringVar(&f.executor, "executor", "local", "the `place` where sft, grpo, predict and exec run: local or slurm")
	flags.BoolVar(&f.json, "json", false, "print one JSON object in place of the tables, also on failure")
	completeFlag(command, "force", stageAddresses)
	completeFlag(command, "executor", oneOf("local", "slurm"))
	return command
}

func addStoreFlag(command *cobra.Command, into *string) {
	command.Flags().StringVar(into, "store", ".pf", "the `folder` that keeps results and replies")
	completeFlag(command, "store", folders)
}

func addOutFlag(command *cobra.Command, into *string) {
	command.Flags().StringVar(into, "out", defaultOut, "the `folder` that shows the results")
	completeFlag(command, "out", folders)
}

// drive runs or plans the pipeline at path. If that meets a damaged file it starts
// over, which rebuilds the file, and merge makes one result of the two.
func drive[Result any](command *cobra.Command, f *runFlags, path string,
	do func(context.Context, config.Pipeline, runner.Options) (Result, error), merge func(second, first Result) Result,
) (Result, error) {
	ctx, stop := interruptible(command)
	defer stop()
	try := func() (none Result, _ error) {
		pipeline, options, err := f.resolve(command, path) // anew, since a block serves one run
		if err != nil {
			return none, err
		}
		return do(ctx, pipeline, options)
	}
	first, err := try()
	if !errors.Is(err, dataset.ErrDamaged) || ctx.Err() != nil || f.options.Refresh { // a second refresh would pay twice
		return first, err
	}
	fmt.Fprintln(command.ErrOrStderr(), "A stored file is damaged: checking them all, and rebuilding.")
	second, err := try()
	return merge(second, first), err
}

func (f *runFlags) resolve(command *cobra.Command, path string) (config.Pipeline, runner.Options, error) {
	options := f.options
	options.Log = command.ErrOrStderr()
	if err := cmp.Or(f.check(command), setQueues(&options, f.executor)); err != nil {
		return nil, options, err
	}
	whole, pipeline, err := f.load(path)
	if err != nil {
		return nil, options, err
	}
	options.Keys = append(runner.KeyVariables(whole), llm.DefaultKeyVariable) // though this pipeline may not use it
	for _, b := range whole {
		options.Declared = append(options.Declared, b.Address())
	}
	if options.Force, err = findAll(whole, "--force", f.force); err != nil {
		return nil, options, err
	}
	for _, b := range options.Force {
		if !slices.Contains(pipeline, b) {
			return nil, options, usageError{fmt.Errorf("--force: %s would not run, since no --target needs it", b.Address())}
		}
	}
	return pipeline, options, nil
}

func (f *runFlags) check(command *cobra.Command) error {
	if f.options.Refresh && len(f.force) == 0 {
		return usageError{errors.New("--refresh buys replies again only for the stages named with --force, and none is")}
	}
	return cmp.Or(checkFolder("--out", f.options.Out), checkFolder("--store", f.options.Store), checkLimit(command, f.options.Limit))
}

// print writes the tables or the object, and returns the command's error.
func (f *runFlags) print(command *cobra.Command, tables interface{ Print(io.Writer) error }, object any, err error) error {
	if f.json {
		return errors.Join(err, dataset.JSONEncoder(command.OutOrStdout()).Encode(object))
	}
	return errors.Join(err, tables.Print(command.OutOrStdout()))
}

// reportObject is what --json prints of a run, and of any failure.
func reportObject(stages []runner.Outcome, failure error) dataset.Object {
	object := dataset.Object{{Name: "stages", Value: append([]runner.Outcome{}, stages...)}}
	if failure != nil {
		object = append(object, dataset.Member{Name: "error", Value: failure.Error()})
	}
	return object
}

// wantsJSON looks for --json in a command line that could not be parsed.
func wantsJSON(command *cobra.Command, args []string) (wanted bool) {
	if _, ok := command.Annotations[reportsJSON]; !ok {
		return false
	}
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if name, value, valued := strings.Cut(arg, "="); name == "--json" {
			on, _ := strconv.ParseBool(value)
			wanted = on || !valued
		}
	}
	return wanted
}
