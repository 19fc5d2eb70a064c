package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"pathfinder/internal/config"
)

// pipelineFlags say which pipeline a command is about.
type pipelineFlags struct {
	variables config.Options
	targets   []string
}

// addPipeline gives a command its one argument, and the flags that set variables.
func (f *pipelineFlags) addPipeline(command *cobra.Command) {
	command.Args, command.ValidArgsFunction = takes(1, "a pipeline's file"), byPosition(hclFiles)
	flags := command.Flags()
	flags.StringArrayVar(&f.variables.Vars, "var", nil, "set a variable, as `name=value`; a path is relative to the current folder")
	flags.StringArrayVar(&f.variables.VarFiles, "var-file", nil, "read variables from an HCL or JSON `file`; --var wins over it")
	completeFlag(command, "var", variables)
}

func (f *pipelineFlags) addTargets(command *cobra.Command) {
	command.Flags().StringArrayVar(&f.targets, "target", nil, "take only the stage at this `address`, and what it needs")
	completeFlag(command, "target", stageAddresses)
}

// load returns the whole pipeline, and the part of it that the targets need.
func (f *pipelineFlags) load(path string) (whole, wanted config.Pipeline, err error) {
	if err := checkPipelineFile(path); err != nil {
		return nil, nil, usageError{err}
	}
	if whole, err = config.Load(path, kinds, f.variables); err != nil || len(f.targets) == 0 {
		return whole, whole, err
	}
	targets, err := findAll(whole, "--target", f.targets)
	return whole, whole.Only(targets), err
}

func findAll(pipeline config.Pipeline, flag string, addresses []string) ([]*config.Block, error) {
	var all []*config.Block
	for _, address := range addresses {
		found, err := pipeline.Find(address)
		if err != nil {
			return nil, usageError{fmt.Errorf("%s: %w", flag, err)}
		}
		all = append(all, found...)
	}
	return all, nil
}

func validateCommand() *cobra.Command {
	var f pipelineFlags
	command := &cobra.Command{
		Use:        "validate FILE",
		Short:      "Check a pipeline, with no network and no data",
		Long:       "Reports every mistake in a pipeline, with its line. It needs no network and no data.",
		Example:    "  pf validate pipelines/full.hcl\n  pf validate pipelines/paper.hcl --var-file pipelines/tiny/paper.hcl",
		SuggestFor: []string{"check", "lint"},
		RunE: func(command *cobra.Command, args []string) error {
			_, _, err := f.load(args[0])
			if err == nil {
				fmt.Fprintln(command.OutOrStdout(), args[0], "is valid.")
			}
			return err
		},
	}
	f.addPipeline(command)
	return command
}

func graphCommand() *cobra.Command {
	var f pipelineFlags
	var format string
	command := &cobra.Command{
		Use:     "graph FILE",
		Short:   "Print a pipeline's graph, as DOT or Mermaid",
		Example: "  pf graph pipelines/full.hcl | dot -Tsvg > full.svg\n  pf graph pipelines/full.hcl --format mermaid --target sft.cold_start",
		RunE: func(command *cobra.Command, args []string) error {
			draw := map[string]func(config.Pipeline) string{"dot": config.Pipeline.DOT, "mermaid": config.Pipeline.Mermaid}[format]
			if draw == nil {
				return usageError{fmt.Errorf("--format is dot or mermaid, not %q", format)}
			}
			_, pipeline, err := f.load(args[0])
			if err == nil {
				_, err = fmt.Fprint(command.OutOrStdout(), draw(pipeline))
			}
			return err
		},
	}
	f.addPipeline(command)
	f.addTargets(command)
	command.Flags().StringVar(&format, "format", "dot", "the `language`: dot or mermaid")
	completeFlag(command, "format", oneOf("dot", "mermaid"))
	return command
}
