package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/sourcegraph/conc/stream"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
	"pathfinder/internal/table"
	"pathfinder/stages/source/layout"
)

// A reading has four steps. A file is cut into chunks; the chunks are parsed, mapped
// and hashed in parallel; the rows are admitted in order; and those with images
// have them decoded in parallel. Each parallel step hands on its results in order.

// entry is a row on its way, or the reason that it is left out.
type entry struct {
	Row
	line     int
	slot     slot // that it would claim
	pictures []layout.Image
	drop     *dataset.Drop
	passed   reason // why the selection passes it over, if it does
	fatal    error
}

func (e *entry) reject(err error) {
	e.drop = &dataset.Drop{ID: strings.Clone(e.ID), Reason: err.Error()}
}

const hubDownloads = 8

var errEnough = errors.New("no more rows are wanted")

func newStream() *stream.Stream { return stream.New().WithMaxGoroutines(runtime.GOMAXPROCS(0) + 1) }

// Read implements [stage.Reader].
func (s *Stage) Read(ctx context.Context, yield func(Row, *dataset.Drop) bool) error {
	if s.catalog == nil {
		if _, err := s.Prepare(ctx, stage.Env{}); err != nil {
			return err
		}
	}
	defer s.catalog.Close()
	defer steadyGarbage()()
	if err := s.checkColumns(ctx); err != nil {
		return err
	}
	cutoff, err := s.sampleCutoff(ctx)
	if err != nil {
		return err
	}
	s.images = s.newGallery()
	defer s.images.close()

	out := &delivery{yield: yield, images: s.images, decoding: newStream()}
	if s.catalog.Hub != nil { // images wait for the network, not for a core
		out.decoding = stream.New().WithMaxGoroutines(max(runtime.GOMAXPROCS(0), hubDownloads))
	}
	ctx, out.stop = context.WithCancelCause(ctx)
	defer out.stop(nil)
	err = s.eachEntry(ctx, cutoff, func(f dataFile, entries []entry) { out.send(ctx, f, entries) })
	out.decoding.Wait()
	switch err = cmp.Or(context.Cause(ctx), err); {
	case errors.Is(err, errEnough):
	case err != nil:
		return err
	case out.rows == 0 && out.firstRejected != nil:
		return fmt.Errorf("every row was rejected, the first at %s%s", out.firstRejected, s.images.hint())
	case out.rows == 0 && out.firstFiltered != nil:
		return fmt.Errorf("every row was left out: %s", out.firstFiltered)
	case out.rows == 0:
		return fmt.Errorf("%s holds no rows", s.Path)
	}
	return s.catalog.checkUnchanged()
}

// eachEntry visits all the rows in order, a chunk at a time, with their ids settled.
// Those that the selection passes over come as one drop for each file and reason.
func (s *Stage) eachEntry(ctx context.Context, cutoff uint64, visit func(dataFile, []entry)) error {
	seen := new(register)
	for _, name := range s.catalog.names {
		f, err := s.fit(ctx, name)
		if err != nil {
			return err
		}
		if err = f.keep(s.catalog); err == nil {
			err = s.readFile(ctx, f, seen, cutoff, visit)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// keep gives all of a source's files the columns of its first.
func (f dataFile) keep(c *catalog) error {
	if i := slices.IndexFunc(c.kept, func(column string) bool { return !slices.Contains(f.Kept, column) }); i >= 0 && f.Names != nil {
		return fmt.Errorf("it has no column %q, which %s has: give each a source of its own", c.kept[i], c.names[0])
	}
	f.Kept = c.kept
	return nil
}

func (s *Stage) readFile(ctx context.Context, f dataFile, seen *register, cutoff uint64, visit func(dataFile, []entry)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var passed [reasons]int
	shared := s.findOwners(ctx, f)
	admit := func(entries []entry) {
		seen.warm(len(entries), func(i int) idHash { return entries[i].slot.id })
		for i := range entries {
			e := &entries[i]
			if e.fatal != nil {
				stop(e.fatal)
				return
			}
			if e.drop == nil && e.passed == none {
				s.admit(e, seen, shared, cutoff)
			}
			passed[e.passed]++
		}
		visit(f, slices.DeleteFunc(entries, func(e entry) bool { return e.passed != none }))
	}
	err := mapChunks(ctx, f.File, func(records []table.Record) []entry { return s.entries(f, records) }, admit)
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	for why := none + 1; why < reasons; why++ {
		if passed[why] > 0 {
			visit(f, []entry{{drop: &dataset.Drop{Filtered: true, Reason: why.String(), Rows: passed[why]}}})
		}
	}
	return nil
}

// mapChunks works on a file's chunks in parallel, and uses the results in order.
func mapChunks[T any](ctx context.Context, f table.File, work func([]table.Record) T, use func(T)) error {
	mapping := newStream()
	defer mapping.Wait()
	return f.Chunks(ctx, func(chunk table.Chunk) bool {
		mapping.Go(func() stream.Callback {
			made := work(chunk())
			return func() {
				if ctx.Err() == nil {
					use(made)
				}
			}
		})
		return true
	})
}

func (s *Stage) admit(e *entry, seen *register, shared owners, cutoff uint64) {
	switch {
	case !seen.admit(&e.Row, e.slot, shared):
		e.drop = &dataset.Drop{ID: strings.Clone(e.ID), Filtered: true, Reason: "an exact duplicate of an earlier row"}
	case s.Sample > 0 && s.rank(e.ID) > cutoff:
		e.passed = notSampled
	case s.Sample > 0 || s.Where != nil || s.Holdout != nil || s.Split != "":
		e.detach()
	}
}

// delivery is the last step of a reading.
type delivery struct {
	yield    func(Row, *dataset.Drop) bool
	stop     context.CancelCauseFunc
	images   *gallery
	decoding *stream.Stream

	// Only the stream's callbacks, which run one at a time, touch these.
	rows                         int
	firstRejected, firstFiltered *dataset.Drop
}

// send queues entries in runs, each of which ends at a row that has images.
func (d *delivery) send(ctx context.Context, f dataFile, entries []entry) {
	for len(entries) > 0 && ctx.Err() == nil {
		end := slices.IndexFunc(entries, func(e entry) bool { return e.drop == nil && len(e.pictures) > 0 }) + 1
		run := entries[:cmp.Or(end, len(entries))]
		entries = entries[len(run):]
		d.decoding.Go(func() stream.Callback {
			var err error
			if end > 0 {
				err = d.images.fill(ctx, f, &run[end-1])
			}
			return func() {
				if err != nil {
					d.stop(err)
				}
				for i := 0; i < len(run) && ctx.Err() == nil; i++ {
					d.deliver(f, &run[i])
				}
			}
		})
	}
}

func (d *delivery) deliver(f dataFile, e *entry) {
	switch {
	case e.drop == nil:
		d.rows++
	case e.drop.Filtered:
		d.firstFiltered = cmp.Or(d.firstFiltered, e.drop)
	default:
		d.firstRejected = cmp.Or(d.firstRejected, e.drop)
	}
	if e.drop != nil {
		e.drop.File, e.drop.Line = f.Name, e.line
	}
	if !d.yield(e.Row, e.drop) {
		d.stop(errEnough)
	}
}
