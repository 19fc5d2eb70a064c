package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"pathfinder/internal/dataset"
	"pathfinder/internal/report"
	"pathfinder/internal/runner"
)

// resultsFlags say which results of a pipeline a command shows.
type resultsFlags struct {
	pipelineFlags
	store, out string
	trial      bool
}

func (f *resultsFlags) addTo(command *cobra.Command) {
	f.addPipeline(command)
	addStoreFlag(command, &f.store)
	addOutFlag(command, &f.out)
	command.Flags().BoolVar(&f.trial, "trial", false, "show the results of the last run with --limit")
}

func (f *resultsFlags) open(path string) (*report.Reader, error) {
	pipeline, _, err := f.load(path)
	if err != nil {
		return nil, err
	}
	return report.NewReader(pipeline, path, f.store, f.out, f.trial)
}

func reportCommand() *cobra.Command {
	var f resultsFlags
	var file string
	command := &cobra.Command{
		Use:   "report FILE",
		Short: "Write a pipeline's results as one HTML file",
		Long: "Writes the stages, graphs, training curves, scores, reviews and a sample of rows as one\n" +
			"HTML file, and prints its path. It runs nothing, and works while a run does.",
		Example: "  pf report pipelines/full.hcl\n  pf report pipelines/full.hcl --trial --file trial.html",
		RunE: func(command *cobra.Command, args []string) error {
			results, err := f.open(args[0])
			if err != nil {
				return err
			}
			stages, err := results.Stages()
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(stages, func(s *report.Stage) bool { return s.Status != report.Waiting }) {
				return fmt.Errorf("%s has no results of this pipeline: run it first, or name their folder with --out or --trial", f.out)
			}
			file = cmp.Or(file, results.Path())
			if extension := filepath.Ext(file); extension != ".html" && extension != ".htm" {
				return usageError{errors.New("--file must end in .html")}
			}
			if err := results.Write(command.Context(), file); err != nil {
				return err
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), file)
			return err
		},
	}
	f.addTo(command)
	command.Flags().StringVar(&file, "file", "", "the `file` to write (default "+report.FileName+" among the results)")
	return command
}

// conclude prints how a run went, and where its report is.
func (f *runFlags) conclude(command *cobra.Command, path string, run runner.Report, failure error) error {
	object, file := reportObject(run.Stages, failure), f.writeReport(command, path, run, failure)
	if file != "" {
		object = append(object, dataset.Member{Name: "report", Value: file})
	}
	err := f.print(command, run, object, failure)
	if file != "" && !f.json {
		fmt.Fprintln(command.OutOrStdout(), "The report is", file)
	}
	return err
}

// writeReport ends a run that began. It returns the report's path, or else says
// why there is none: that fails no run. An interrupted run must end at once.
func (f *runFlags) writeReport(command *cobra.Command, path string, run runner.Report, failure error) string {
	if errors.Is(failure, runner.ErrInterrupted) || !slices.ContainsFunc(run.Stages, func(o runner.Outcome) bool { return o.Status != runner.Skipped }) {
		return ""
	}
	results, err := (&resultsFlags{f.pipelineFlags, f.options.Store, f.options.Out, f.options.Limit > 0}).open(path)
	if err == nil {
		err = results.Write(command.Context(), results.Path())
	}
	if err != nil {
		fmt.Fprintln(command.ErrOrStderr(), "The report was not written:", err)
		return ""
	}
	return results.Path()
}
