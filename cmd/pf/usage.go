package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// takes checks the number of a command's arguments, of which the first few are
// required, and names them if it is wrong.
func takes(required int, what ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if required <= len(args) && len(args) <= len(what) {
			return nil
		}
		count := []string{"no arguments", "one argument", "two arguments"}[len(what)]
		if required < len(what) {
			count = "at most " + count
		}
		if len(what) > 0 {
			count += ", " + strings.Join(what, " and then ")
		}
		err := fmt.Errorf("%s takes %s, and was given %d", command.CommandPath(), count, len(args))
		if len(args) > len(what) && command.Flag("var") != nil && strings.Contains(args[len(args)-1], "=") {
			return didYouMean(err, "--var "+args[len(args)-1])
		}
		return err
	}
}

// checkLimit refuses a --limit that asks for nothing.
func checkLimit(command *cobra.Command, limit int) error {
	if command.Flags().Changed("limit") && limit < 1 {
		return usageError{fmt.Errorf("--limit must be at least 1, not %d", limit)}
	}
	return nil
}

// flagError rewords pflag's errors, which speak of Go's functions and offer no fix.
func flagError(command *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		wanted := map[string]string{"int": "a whole number", "uint64": "a whole number from 0", "float64": "a number", "bool": "true or false"}
		if want, ok := wanted[flag.Value.Type()]; ok {
			return fmt.Errorf("--%s takes %s, not %q", flag.Name, want, invalid.GetValue())
		}
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	name := unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" { // as in -limit
		name, _, _ = strings.Cut(letters, "=")
	}
	var near []string
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if strings.HasPrefix(flag.Name, name) || levenshtein.Distance(name, flag.Name, nil) <= min(2, len(name)/2) {
			near = append(near, "--"+flag.Name)
		}
	})
	return didYouMean(err, near...)
}

// withLikelyIntent is for a pipeline that stands where the command should.
func withLikelyIntent(err error, command *cobra.Command, args []string) error {
	if !command.HasParent() && len(args) > 0 && filepath.Ext(args[0]) == ".hcl" {
		return didYouMean(err, "pf run "+args[0])
	}
	return err
}

func didYouMean(err error, choices ...string) error {
	if len(choices) == 0 {
		return err
	}
	return fmt.Errorf("%w\nDid you mean %s?", err, english.WordSeries(choices, "or")) //nolint:revive,staticcheck // a question
}
