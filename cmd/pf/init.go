package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"pathfinder/internal/stored"
	"pathfinder/pipelines"
)

func initCommand() *cobra.Command {
	var dir string
	names := strings.Join(pipelines.Names(), ", ")
	command := &cobra.Command{
		Use:               "init [NAME]",
		Short:             "Write out a shipped pipeline, with the files that it needs",
		Long:              "Writes one of " + names + "; by default " + pipelines.Default + ".\nA file that you have changed is left as it is.",
		Example:           "  pf init\n  pf init ablation --dir experiments",
		Args:              takes(0, "a shipped pipeline's name"),
		ValidArgsFunction: byPosition(oneOf(pipelines.Names()...)),
		SuggestFor:        []string{"new", "create"},
		RunE: func(command *cobra.Command, args []string) error {
			name := pipelines.Default
			if len(args) == 1 {
				name = strings.TrimSuffix(args[0], ".hcl")
			}
			if !slices.Contains(pipelines.Names(), name) {
				return usageError{fmt.Errorf("there is no pipeline %q: choose one of %s", name, names)}
			}
			if err := cmp.Or(checkFolder("--dir", dir), stored.Writable(dir, "choose another folder with --dir")); err != nil {
				return err
			}
			written, changed, err := pipelines.Write(name, dir)
			for _, path := range changed {
				logTo(command)("Kept your %s, which differs from the shipped one.", path)
			}
			if err != nil {
				return err
			}
			next := "pf run " + filepath.Join(dir, name+".hcl")
			if tiny := filepath.Join(dir, "tiny", name+".hcl"); exists(tiny) {
				next += " --var-file " + tiny
			}
			fmt.Fprintf(command.OutOrStdout(), "Wrote %s. Try:\n  %s\n", english.Plural(len(written), "file", ""), next)
			return nil
		},
	}
	command.Flags().StringVar(&dir, "dir", defaultPipelines, "the `folder` to write to")
	completeFlag(command, "dir", folders)
	return command
}
