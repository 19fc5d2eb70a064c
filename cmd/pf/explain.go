package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"pathfinder/internal/config"
	"pathfinder/internal/crash"
	"pathfinder/internal/escape"
)

const (
	exitFailed = 1
	exitUsage  = 2 // also a mistake in the pipeline
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// explain prints why a command failed, and returns its exit status.
func explain(w io.Writer, command *cobra.Command, err error) int {
	text := escape.Terminal(err.Error()) // it may quote a row or a server
	if _, ok := errors.AsType[*config.Error](err); ok {
		fmt.Fprintln(w, text)
		return exitUsage
	}
	fmt.Fprintln(w, "Error:", text)
	if bug, ok := errors.AsType[*crash.Error](err); ok {
		fmt.Fprintln(w, "Finished results are kept. Please report this, with", keepDetails(bug))
		return exitFailed
	}
	if _, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(w, "See %s --help.\n", command.CommandPath())
		return exitUsage
	}
	return exitFailed
}

// keepDetails puts a bug's stack in a file, and says what to attach to a report.
func keepDetails(bug *crash.Error) string {
	file, err := os.CreateTemp("", "pf-bug-*.txt")
	if err != nil {
		return "the version: " + version()
	}
	defer file.Close()
	fmt.Fprintf(file, "pf %s\n%v\n\n%s", version(), bug, bug.Stack)
	return "the file " + file.Name()
}

func logTo(command *cobra.Command) func(string, ...any) {
	return func(format string, args ...any) { fmt.Fprintf(command.ErrOrStderr(), format+"\n", args...) }
}
