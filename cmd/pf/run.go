package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"pathfinder/internal/config"
	"pathfinder/internal/dataset"
	"pathfinder/internal/executor/slurm"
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
		Example: "  pf run pipelines/full.hcl\n" +
			"  pf run pipelines/full.hcl --var train=questions.csv --limit 64 --target unfold.train",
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
	command.Args = oneArgument("a pipeline's file")
	command.Annotations = map[string]string{reportsJSON: ""}
	f.addVariables(command)
	f.addTargets(command)
	addStoreFlag(command, &f.options.Store)
	flags := command.Flags()
	flags.StringArrayVar(&f.force, "force", nil, "run the stage at this `address` even if it is cached; its stored replies are used")
	flags.BoolVar(&f.options.Refresh, "refresh", false, "buy the replies of the forced stages again")
	flags.IntVar(&f.options.Limit, "limit", 0, "try the first `N` rows of each source; results go to "+runner.TrialDir+"/ under --out")
	flags.StringVar(&f.options.Out, "out", "out", "the `folder` that shows the results")
	flags.StringVar(&f.executor, "executor", "local", "where sft, grpo, predict and exec run: local or slurm")
	flags.BoolVar(&f.json, "json", false, "print one JSON object in place of the tables")
	return command
}

func addStoreFlag(command *cobra.Command, into *string) {
	command.Flags().StringVar(into, "store", ".pf", "the `folder` that keeps results and replies")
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

// interruptible returns a context that the first signal ends. The second ends the process.
func interruptible(command *cobra.Command) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(command.Context())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		if _, ok := <-signals; !ok {
			return
		}
		cancel()
		fmt.Fprintln(command.ErrOrStderr(), "\nStopping; training saves a checkpoint first. Press Ctrl-C again to stop at once.")
		if _, ok := <-signals; ok {
			os.Exit(exitFailed)
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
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
	options.Keys = runner.KeyVariables(whole)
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
	switch {
	case f.options.Out == "" || f.options.Store == "":
		return usageError{errors.New("--out and --store must name a folder")}
	case f.options.Refresh && len(f.force) == 0:
		return usageError{errors.New("--refresh buys replies again only for the stages named with --force, and none is")}
	}
	return checkLimit(command, f.options.Limit)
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
