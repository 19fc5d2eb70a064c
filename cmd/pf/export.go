package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pathfinder/internal/export"
	"pathfinder/reasoning"
)

func exportCommand() *cobra.Command {
	var options export.Options
	var promptFile string
	formats := strings.Join(export.Formats(), ", ")
	command := &cobra.Command{
		Use:   "export PATH [FILE]",
		Short: "Write traces, or prompts with their graphs, as chat JSON Lines for another trainer",
		Example: "  pf export out/unfold.train data/traces.jsonl --format llama-factory\n" +
			"  pf export out/prune.train data/prompts.jsonl --format trl-grpo",
		Args:              takes(1, "a stage's folder", "the file to write"),
		ValidArgsFunction: byPosition(folders, anyFile),
		RunE: func(command *cobra.Command, args []string) (err error) {
			if options.Format != "" && !slices.Contains(export.Formats(), options.Format) {
				return usageError{fmt.Errorf("--format is one of %s, not %q", formats, options.Format)}
			}
			if options.Prompt, err = readPrompt(promptFile); err != nil {
				return usageError{fmt.Errorf("--prompt: %w", err)}
			}
			if len(args) == 2 && isFolder(args[1]) {
				return usageError{fmt.Errorf("%s is a folder: name a file, such as %s", args[1], filepath.Join(args[1], "traces.jsonl"))}
			}
			ctx, stop := untilSignal(command)
			defer stop()
			var counts export.Counts
			if options.Dir = args[0]; len(args) == 1 || args[1] == standardInput {
				counts, err = export.ToWriter(ctx, options, command.OutOrStdout())
			} else {
				counts, err = export.ToFile(ctx, options, args[1])
			}
			if err != nil {
				return withNearbyResults(err, args[0])
			}
			logTo(command)("Exported %s.", english.Plural(counts.Written, "row", ""))
			if counts.Traceless > 0 {
				logTo(command)("Left out %s with no trace.", english.Plural(counts.Traceless, "row", ""))
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Format, "format", "", "the `layout`: "+formats+"; by default messages, or trl-grpo if there are no traces")
	flags.StringVar(&promptFile, "prompt", "", "a `file` with the prompt's template, such as a trained model's prompt.txt")
	completeFlag(command, "format", oneOf(export.Formats()...))
	addStoreFlag(command, &options.Store)
	return command
}

func readPrompt(file string) (*reasoning.Prompt, error) {
	if file == "" {
		return reasoning.ParsePrompt(reasoning.DefaultPrompt)
	}
	saved, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(saved))
	if err != nil {
		return nil, err
	}
	return reasoning.ParsePrompt(strings.ReplaceAll(text, "\r\n", "\n"))
}
