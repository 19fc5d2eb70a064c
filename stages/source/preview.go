package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"pathfinder/internal/dataset"
	"pathfinder/internal/share"
	"pathfinder/internal/stage"
	"pathfinder/internal/table"
	"pathfinder/stages/source/layout"
)

// Preview visits a source's rows outside a run, for as long as visit returns true,
// and stores nothing. What is left out is named in the log. A row whose image is not
// at hand stays, with the path that its file gives.
//
// If raw is true, or for a Parquet file of no known layout, rows are as their file has them.
func (s *Stage) Preview(ctx context.Context, raw bool, log io.Writer, visit func(dataset.Object) bool) (err error) {
	env := stage.Env{Logf: func(format string, args ...any) { fmt.Fprintf(log, format+"\n", args...) }}
	if share.IsURL(string(s.Path)) {
		if env.Store, err = os.MkdirTemp("", "pf-show-"); err != nil {
			return err
		}
		defer os.RemoveAll(env.Store)
	}
	s.previewing = true
	_, err = s.Prepare(ctx, env)
	if s.catalog == nil {
		return err
	}
	_, unfit := errors.AsType[*layout.UnfitError](err)
	if format, _ := table.Format(s.catalog.names[0]); unfit && format == ".parquet" && s.Layout == layout.Auto && !raw {
		raw = true
		env.Logf("Its columns are those of no known layout, so they are shown as they are.")
	}
	if raw {
		return s.previewRaw(ctx, log, visit)
	}
	if err != nil {
		return err
	}
	columns := Kind.ColumnsOf(s)
	err = s.Read(ctx, func(row Row, drop *dataset.Drop) bool {
		if drop != nil {
			fmt.Fprintln(log, "left out", drop)
			return true
		}
		return visit(dataset.Row(dataset.EncodeAs(columns, []Row{row}), 0))
	})
	if err == nil && s.images.missing.Load() > 0 {
		env.Logf("Some images are not in the image folder, and are shown by their paths. A run rejects their rows%s.", s.images.hint())
	}
	return err
}

func (s *Stage) previewRaw(ctx context.Context, log io.Writer, visit func(dataset.Object) bool) error {
	defer s.catalog.Close()
	more := true
	for _, name := range s.catalog.names {
		err := s.open(ctx, name).Records(ctx, func(rec table.Record) bool {
			if rec.Problem != nil {
				fmt.Fprintln(log, "left out", dataset.Drop{File: name, Line: rec.Line, Reason: rec.Problem.Error()})
			} else {
				more = visit(rec.Object())
			}
			return more
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if !more {
			break
		}
	}
	return nil
}
