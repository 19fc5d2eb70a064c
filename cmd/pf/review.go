package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"pathfinder/internal/review"
	"pathfinder/internal/review/server"
)

func reviewCommand() *cobra.Command {
	var f resultsFlags
	var options server.Options
	command := &cobra.Command{
		Use:   "review FILE",
		Short: "Serve a local page to search a pipeline's rows and review its traces",
		Long: "Serves the report's view over all rows, follows a run in progress, and adds the paper's\n" +
			"review protocols. Answers are saved in " + review.FileName + " beside the pipeline.",
		Example:    "  pf review pipelines/full.hcl\n  pf review pipelines/full.hcl --blind --reviewer second --port 8000",
		SuggestFor: []string{"serve", "ui"},
		RunE: func(command *cobra.Command, args []string) error {
			if options.Sample < 0 || options.Port < 0 || options.Port > 65535 {
				return usageError{errors.New("--sample must be at least 0, and --port from 0 to 65535")}
			}
			results, err := f.open(args[0])
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(command)
			defer stop()
			return server.Serve(ctx, results, options, func(url string) {
				fmt.Fprintf(command.ErrOrStderr(), "Answers go to %s. Open this address, and press Ctrl-C to stop:\n", results.AnswersFile())
				fmt.Fprintln(command.OutOrStdout(), url)
			})
		},
	}
	f.addTo(command)
	flags := command.Flags()
	flags.BoolVar(&options.Blind, "blind", false, "serve the blind test, and nothing that gives an answer away")
	flags.StringVar(&options.Reviewer, "reviewer", "", "the reviewer's `name`; otherwise the page asks")
	flags.IntVar(&options.Port, "port", 0, "the `port` on 127.0.0.1 (default any that is free)")
	flags.IntVar(&options.Sample, "sample", 0, "review `N` rows under each protocol (default the paper's numbers)")
	flags.Uint64Var(&options.Seed, "seed", 0, "the `seed` of the samples")
	return command
}
