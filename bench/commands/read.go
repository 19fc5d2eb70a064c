package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"pathfinder/bench/internal/process"
)

// read times one source, beside datasets loading the same file and writing it as Parquet.
// Ours also maps and checks each row, finds duplicates, hashes and syncs, and writes the report.
func (t *trial) read() error {
	for _, format := range []struct{ name, extension string }{{"JSON Lines", ".jsonl"}, {"CSV", ".csv"}, {"Parquet", ".parquet"}} {
		file := "rows" + format.extension
		err := errors.Join(
			t.create(file, func(out io.Writer) error { return t.writeQuestions(out, format.extension, t.rows) }),
			t.writePipeline(fmt.Sprintf("source \"rows\" { path = %q }\n", file)))
		if err != nil {
			return err
		}
		usage, err := median(func() (process.Usage, error) {
			if err := errors.Join(os.RemoveAll(t.path(".pf")), os.RemoveAll(t.path("out"))); err != nil {
				return process.Usage{}, err
			}
			return t.runPipeline("ran")
		})
		if err != nil {
			return err
		}
		theirs, err := t.peer("read", file, "out/source.rows")
		if err != nil {
			return err
		}
		goal := target{bytes: 200e6 + 64*int64(t.rows)}
		if t.rows >= large {
			goal.speedUp = 1
		}
		t.add(line{"`source`: " + format.name + ", 0.7 kB a row", t.rows, usage, "datasets", theirs[0], goal})
	}
	return nil
}
