package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"pathfinder/internal/runner/store"
	"pathfinder/internal/share"
)

func pushCommand() *cobra.Command {
	var options share.Options
	command := &cobra.Command{
		Use:               "push PATH URL",
		Short:             "Share a stage's output, through a folder or S3-compatible storage",
		Example:           "  pf push out/unfold.train /mnt/lab/traces\n  pf push out/unfold.train s3://bucket/traces --with-replies",
		Args:              takes(2, "a stage's folder", "a folder or s3://bucket/prefix"),
		ValidArgsFunction: byPosition(folders, folders),
		SuggestFor:        []string{"share", "upload"},
		RunE: func(command *cobra.Command, args []string) error {
			if err := store.CheckFormat(options.Store); err != nil {
				return err
			}
			ctx, stop := untilSignal(command)
			defer stop()
			options.Object, options.Logf = (&store.Store{Dir: options.Store}).Path, logTo(command)
			done, err := share.Push(ctx, args[0], args[1], options)
			if err != nil {
				return withNearbyResults(sharingError(ctx, err), args[0])
			}
			if options.Replies && len(share.ReplyFiles(done.Manifest)) == 0 {
				options.Logf("No model's replies went into %s, so there are none to push.", args[0])
			}
			fmt.Fprintf(command.OutOrStdout(), "Pushed %s.\n", describeTransfer(done, "sent"))
			return nil
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.Replies, "with-replies", false, "add the teacher's replies, so that others can rerun the pipeline for nothing")
	flags.BoolVar(&options.Meta, "with-meta", false, "keep the meta column and any summaries, which may name patients")
	addStoreFlag(command, &options.Store)
	return command
}

func describeTransfer(done share.Done, verb string) string {
	what := english.Plural(done.Rows, "row", "")
	if len(done.Shards) == 0 {
		what = "a model"
	}
	return fmt.Sprintf("%s: %s %d of %d files (%s)", what, verb, done.Moved.Files, len(done.AllFiles()), humanize.Bytes(uint64(done.Bytes)))
}

func sharingError(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, share.ErrAddress):
		return usageError{err}
	case ctx.Err() != nil:
		return errors.New("interrupted: the earlier version is whole, and the next try goes on from here")
	}
	return err
}
