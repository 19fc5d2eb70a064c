package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"pathfinder/internal/runner/store"
	"pathfinder/internal/share"
)

func pullCommand() *cobra.Command {
	var storeDir string
	command := &cobra.Command{
		Use:               "pull URL DIR",
		Short:             "Copy what another team has pushed, checking every hash",
		Example:           "  pf pull /mnt/lab/traces traces\n  pf pull s3://bucket/traces traces",
		Args:              takes(2, "a folder or s3://bucket/prefix", "a local folder"),
		ValidArgsFunction: byPosition(folders, folders),
		SuggestFor:        []string{"download", "fetch"},
		RunE: func(command *cobra.Command, args []string) error {
			if share.IsURL(args[1]) {
				return usageError{errors.New("pf pull writes to a local folder, which comes second")}
			}
			if !share.IsURL(args[0]) && !exists(args[0]) {
				return fmt.Errorf("there is no folder %s: give the folder or the s3:// address that was pushed to", args[0])
			}
			ctx, stop := untilSignal(command)
			defer stop()
			done, err := share.Pull(ctx, args[0], args[1], logTo(command))
			if err != nil {
				return sharingError(ctx, err)
			}
			fmt.Fprintf(command.OutOrStdout(), "Pulled %s.\n", describeTransfer(done, "fetched"))
			files := share.ReplyFiles(done.Manifest)
			if len(files) == 0 {
				return nil
			}
			held, err := store.Open(storeDir)
			if err != nil {
				return fmt.Errorf("the replies are not stored yet: %w", err)
			}
			added, err := share.AddReplies(ctx, args[1], files, held.Dir)
			if err = errors.Join(err, held.Close()); err == nil {
				fmt.Fprintf(command.OutOrStdout(), "Added %s to %s.\n", english.Plural(added, "new reply", "new replies"), storeDir)
			}
			return err
		},
	}
	addStoreFlag(command, &storeDir)
	return command
}
