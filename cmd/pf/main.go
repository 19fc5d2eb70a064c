// Command pf runs PathFinder's pipelines.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"pathfinder/internal/config"
	"pathfinder/internal/dataset"
)

const (
	exitFailed = 1
	exitUsage  = 2 // also a mistake in the pipeline
)

// standardInput stands in for a file's name.
const standardInput = "-"

// usageError is a mistake on the command line that only a command can see.
type usageError struct{ error }

func main() { os.Exit(execute()) }

func execute() int {
	started := false // until then, an error is cobra's, about the command line
	root := &cobra.Command{
		Use:              "pf",
		Short:            "PathFinder teaches a model to reason through every option of a medical question.",
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { started = true },
	}
	root.SetVersionTemplate("pf {{.Version}}\n")
	root.AddCommand(runCommand(), planCommand(), validateCommand(), fmtCommand(), graphCommand(),
		showCommand(), askCommand(), scoreCommand(), reportCommand(), reviewCommand(), gcCommand(), initCommand(), pushCommand(), pullCommand(), exportCommand(),
		taskCommand(), versionCommand())

	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if !started && wantsJSON(command, os.Args[1:]) {
		_ = dataset.JSONEncoder(os.Stdout).Encode(reportObject(nil, err)) // the error is printed below too
	}
	if _, ok := errors.AsType[*config.Error](err); ok {
		fmt.Fprintln(os.Stderr, err)
		return exitUsage
	}
	fmt.Fprintln(os.Stderr, "Error:", err)
	if _, misused := errors.AsType[usageError](err); misused || !started {
		fmt.Fprintf(os.Stderr, "See %s --help.\n", command.CommandPath())
		return exitUsage
	}
	return exitFailed
}

// oneArgument is cobra.ExactArgs(1), but says what is missing.
func oneArgument(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s takes one argument, %s, and was given %d", command.CommandPath(), what, len(args))
		}
		return nil
	}
}

// checkLimit refuses a --limit that asks for nothing.
func checkLimit(command *cobra.Command, limit int) error {
	if command.Flags().Changed("limit") && limit < 1 {
		return usageError{fmt.Errorf("--limit must be at least 1, not %d", limit)}
	}
	return nil
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), "pf", version()) },
	}
}

// version is the one that Go stamps from the repository's tag or commit.
func version() string {
	number := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		number = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", number, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
