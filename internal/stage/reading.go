package stage

import (
	"context"
	"slices"
	"sync"

	"pathfinder/internal/dataset"
)

// Carrier is a Reader whose data decides some of its columns: those that lie behind
// a pointer in its rows.
type Carrier interface {
	// MayCarry is asked while the pipeline is read, and only about a column that a
	// later stage needs. It uses no network.
	MayCarry(column string) bool
	// Carried is asked after Prepare.
	Carried() []string
}

// Consulter is a Reader whose rows also depend on files that only reading them can
// name, such as images.
type Consulter interface {
	// Consulted describes those files, after a Read. It is empty if there were none.
	Consulted() ([]byte, error)
	// StillSo reports, cheaply, whether they are as an earlier run described them.
	StillSo(ctx context.Context, consulted []byte) bool
}

// ShardSink takes a Reader's rows, a shard at a time, with the drops among them. It
// may leave the encoding of the rows to another goroutine.
type ShardSink func(encode func() dataset.Batch, drops []dataset.Drop) error

// ReaderKind describes a Reader.
func ReaderKind[Out any](spec Spec, fresh func() Reader[Out]) Kind {
	k := Kind{Spec: spec, Role: Reads, New: func() any { return fresh() }}
	for _, f := range dataset.SchemaOf[Out]() {
		if slices.Contains(dataset.Required[Out](), f.Name) {
			k.Adds = append(k.Adds, f)
		} else {
			k.MayAdd = append(k.MayAdd, f)
		}
	}
	k.Read = func(ctx context.Context, block any, limit int, to ShardSink) error {
		return readShards(ctx, block.(Reader[Out]), k.ColumnsOf(block), limit, to)
	}
	return k
}

// ColumnsOf returns those of a Reader that has been prepared.
func (k *Kind) ColumnsOf(block any) dataset.Schema {
	columns := slices.Clone(k.Adds)
	for _, f := range k.MayAdd {
		if carrier, ok := block.(Carrier); ok && slices.Contains(carrier.Carried(), f.Name) {
			columns = append(columns, f)
		}
	}
	return columns
}

// maxHeldDrops bounds the memory that a file of nothing but bad rows can take.
const maxHeldDrops = 1 << 16

// readShards reads limit rows, or all of them if limit is 0.
func readShards[Out any](ctx context.Context, reader Reader[Out], columns dataset.Schema, limit int, to ShardSink) error {
	var (
		cutter  dataset.Cutter
		rows    []Out
		drops   []dataset.Drop
		taken   int
		sinkErr error
		spare   = sync.Pool{New: func() any { return new([]Out) }}
	)
	flush := func() {
		if len(rows)+len(drops) > 0 && sinkErr == nil {
			shard := rows
			sinkErr = to(sync.OnceValue(func() dataset.Batch {
				defer spare.Put(&shard)
				defer clear(shard)
				return dataset.EncodeAs(columns, shard)
			}), drops)
			rows, drops = (*spare.Get().(*[]Out))[:0], nil
		}
	}
	err := reader.Read(ctx, func(row Out, drop *dataset.Drop) bool {
		var full bool
		if drop != nil {
			drops = append(drops, *drop)
			full = len(drops) == maxHeldDrops
		} else {
			rows = append(rows, row)
			taken++
			full = cutter.EndsShard(&rows[len(rows)-1])
		}
		if full {
			flush()
		}
		return sinkErr == nil && (limit == 0 || taken < limit)
	})
	if err != nil {
		return err
	}
	flush()
	return sinkErr
}
