package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"syscall"

	"github.com/spf13/cobra"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
	"pathfinder/stages/source"
	"pathfinder/stages/source/layout"
)

type showFlags struct {
	source source.Stage
	raw    bool
	limit  int
	json   bool
}

func showCommand() *cobra.Command {
	var f showFlags
	command := &cobra.Command{
		Use:               "show PATH",
		Short:             "Print a stage's output, or a data file as a source reads it",
		Example:           "  pf show out/unfold.train --limit 3\n  pf show questions.csv --json\n  pf show hf://datasets/org/name --split test --limit 3",
		Args:              takes(1, "a stage's folder or a data file"),
		ValidArgsFunction: byPosition(anyFile),
		SuggestFor:        []string{"cat", "head", "view"},
		RunE: func(command *cobra.Command, args []string) error {
			if err := checkLimit(command, f.limit); err != nil {
				return err
			}
			rows, err := f.rows(command.Context(), args[0], command.ErrOrStderr())
			if err != nil {
				return err
			}
			out := bufio.NewWriterSize(command.OutOrStdout(), 1<<16)
			return withNearbyResults(errors.Join(f.print(out, command.ErrOrStderr(), rows), out.Flush()), args[0])
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.source.Layout, "layout", layout.Auto, "the `name` of a data file's layout, such as medmcqa")
	flags.BoolVar(&f.raw, "raw", false, "print a data file's own columns")
	flags.StringVar(&f.source.Encoding, "encoding", "", "the `name` of the encoding of text that is not UTF-8, such as windows-1252")
	flags.StringVar(&f.source.Sheet, "sheet", "", "the `name` of a workbook's sheet")
	flags.StringSliceVar(&f.source.Config, "config", nil, "the `names` of a data set's configs")
	flags.StringVar(&f.source.Split, "split", "", "the `name` of a data set's split")
	flags.StringVar(&f.source.Revision, "revision", "", "a `branch`, tag or commit on the Hub")
	flags.StringVar((*string)(&f.source.ImageRoot), "image-root", "", "the `folder` or zip archive that holds the images")
	flags.BoolVar(&f.source.Images, "images", true, "with =false, read only the text")
	flags.IntVar(&f.limit, "limit", 0, "print only the first `N` rows")
	flags.BoolVar(&f.json, "json", false, "print a row a line, as JSON")
	completeFlag(command, "layout", oneOf(layout.Names()...))
	return command
}

func (f *showFlags) rows(ctx context.Context, path string, log io.Writer) (iter.Seq2[dataset.Object, error], error) {
	manifest, err := dataset.ReadManifest(path)
	switch {
	case err == nil && len(manifest.Shards) == 0:
		return func(yield func(dataset.Object, error) bool) { yield(manifest.Overview(), nil) }, nil
	case err == nil:
		return manifest.Head(f.limit).ReadRows(ctx, path), nil
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR):
		return nil, err
	}
	f.source.Path = stage.Path(path)
	if err := f.source.Check(); err != nil {
		return nil, usageError{err}
	}
	return func(yield func(dataset.Object, error) bool) {
		more := true
		err := f.source.Preview(ctx, f.raw, log, func(row dataset.Object) bool {
			more = yield(row, nil)
			return more
		})
		if err != nil && more {
			yield(nil, err)
		}
	}, nil
}

func (f *showFlags) print(out, log io.Writer, rows iter.Seq2[dataset.Object, error]) error {
	var line []byte
	printed := 0
	for row, err := range rows {
		if err != nil {
			return err
		}
		if f.json {
			line = append(row.AppendJSON(line[:0]), '\n')
			_, err = out.Write(line)
		} else {
			_, err = fmt.Fprintln(out, row.Text())
		}
		if printed++; err != nil || printed == f.limit {
			return err
		}
	}
	if printed == 0 {
		fmt.Fprintln(log, "There are no rows.")
	}
	return nil
}
