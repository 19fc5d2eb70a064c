package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"pathfinder/internal/executor/slurm"
	"pathfinder/internal/llm"
	"pathfinder/internal/runner"
	"pathfinder/internal/runner/store"
)

func gcCommand() *cobra.Command {
	var dir string
	var replies bool
	var sweep store.Sweep
	command := &cobra.Command{
		Use:   "gc",
		Short: "Delete old results from the store",
		Long: "Deletes the stored shards and images that no current result and no unfinished run needs.\n" +
			"Replies, trained models and checkpoints stay unless a flag names them.",
		Example:           "  pf gc --dry-run\n  pf gc --models --checkpoints",
		Args:              takes(0),
		ValidArgsFunction: byPosition(),
		SuggestFor:        []string{"clean", "prune"},
		RunE: func(command *cobra.Command, _ []string) error {
			if err := checkFolder("--store", dir); err != nil {
				return err
			}
			swept, err := runner.Collect(command.Context(), dir, new(slurm.Queue), sweep)
			var forgotten store.Heap
			if err == nil && replies {
				forgotten, err = forgetReplies(dir, sweep.DryRun)
			}
			if err == nil {
				printSwept(command.OutOrStdout(), swept, forgotten, sweep)
			}
			return err
		},
	}
	addStoreFlag(command, &dir)
	flags := command.Flags()
	flags.BoolVar(&sweep.DryRun, "dry-run", false, "say what would go, and delete nothing")
	flags.BoolVar(&sweep.Models, "models", false, "also delete the trained models that are no current result")
	flags.BoolVar(&sweep.Checkpoints, "checkpoints", false, "also delete the checkpoints of unfinished trainings")
	flags.BoolVar(&replies, "replies", false, "also delete every teacher reply; what runs again is paid for again")
	flags.BoolVar(&sweep.Unshown, "unshown", false, "no longer count a result as current if you have deleted its folder")
	return command
}

func forgetReplies(dir string, dryRun bool) (replies store.Heap, _ error) {
	held, err := store.Open(dir)
	if err != nil {
		return replies, err
	}
	replies.Count, replies.Bytes, err = llm.Forget(held.Dir, dryRun)
	return replies, errors.Join(err, held.Close())
}

func printSwept(w io.Writer, swept store.Swept, replies store.Heap, sweep store.Sweep) {
	deleted := "Deleted"
	if sweep.DryRun {
		deleted = "Would delete"
	}
	say := func(verb string, heap store.Heap, noun, rest string) {
		if heap.Count > 0 {
			fmt.Fprintf(w, "%s %s (%s)%s.\n", verb, english.Plural(heap.Count, noun, ""), humanize.Bytes(uint64(heap.Bytes)), rest)
		}
	}
	if swept.Shards.Count+swept.Images.Count+swept.Features.Count+swept.Models.Count+swept.Checkpoints.Count+replies.Count == 0 {
		fmt.Fprintln(w, "There is nothing to delete.")
	}
	say(deleted, swept.Shards, "old shard", "")
	say(deleted+" the cached features of", swept.Features, "image", "")
	say(deleted, swept.Images, "image", "")
	say(deleted, swept.Models, "old model", "")
	say(deleted, swept.Checkpoints, "checkpoint", "")
	say(deleted, replies, "reply", "")
	say("Spared", swept.SparedModels, "old model", ", which --models deletes")
	say("Spared", swept.SparedCheckpoints, "checkpoint", ", which --checkpoints deletes")
}
