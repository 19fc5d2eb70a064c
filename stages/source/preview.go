package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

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
	err = s.previewRows(ctx, log, visit)
	if err == nil && s.images.missing.Load() > 0 {
		env.Logf("Some images are not in the image folder, and are shown by their paths. A run rejects their rows%s.", s.images.hint())
	}
	return err
}

// previewRows takes rows through Arrow, as a run does, and for speed many at a time.
func (s *Stage) previewRows(ctx context.Context, log io.Writer, visit func(dataset.Object) bool) error {
	const batchRows = 256
	var rows []Row
	more := true
	flush := func() {
		batch := dataset.EncodeAs(Kind.ColumnsOf(s), rows)
		for i := 0; i < len(rows) && more; i++ {
			more = visit(dataset.Row(batch, i))
		}
		rows = rows[:0]
	}
	err := s.Read(ctx, func(row Row, drop *dataset.Drop) bool {
		if drop == nil {
			rows = append(rows, row)
		}
		if len(rows) == batchRows || len(rows) > 0 && (drop != nil || len(row.Images) > 0) { // an image is too slow to wait for
			flush()
		}
		if drop != nil && more {
			fmt.Fprintln(log, "left out", drop)
		}
		return more
	})
	flush()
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
				more = visit(legible(rec.Object()).(dataset.Object))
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

// legible turns bytes that are text into text, since older writers of Parquet do not
// say which are. JSON shows the others in base64.
func legible(v any) any {
	switch v := v.(type) {
	case []byte:
		if utf8.Valid(v) && !bytes.ContainsRune(v, 0) {
			return string(v)
		}
	case []any:
		for i := range v {
			v[i] = legible(v[i])
		}
	case dataset.Object:
		for i := range v {
			v[i].Value = legible(v[i].Value)
		}
	}
	return v
}
