package dataset

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Parquet stores each leaf of a nested column apart. Each of its entries has two
// levels: repetition, the depth of the list that it continues, and definition, how many
// of the lists and nullable values on the way to it are there.

// page is a run of a leaf's entries.
type page struct {
	repetitions, definitions, values []byte
	bits                             int // in values, if they are bools
}

func (p *page) reset() { *p = page{p.repetitions[:0], p.definitions[:0], p.values[:0], 0} }

func (p *page) entry(repetition, definition byte) {
	p.repetitions, p.definitions = append(p.repetitions, repetition), append(p.definitions, definition)
}

// appendTo lays the page out as a data page of version 1.
func (p *page) appendTo(b []byte, l leaf) []byte {
	if l.repeats {
		b = appendRuns(b, p.repetitions)
	}
	if l.mayBeAbsent {
		b = appendRuns(b, p.definitions)
	}
	return append(b, p.values...)
}

// appendRuns run-length encodes levels, after the length of that.
func appendRuns(b, levels []byte) []byte {
	start := len(b)
	b = append(b, 0, 0, 0, 0)
	for len(levels) > 0 {
		run := 1
		for run < len(levels) && levels[run] == levels[0] {
			run++
		}
		b, levels = append(binary.AppendUvarint(b, uint64(run)<<1), levels[0]), levels[run:]
	}
	binary.LittleEndian.PutUint32(b[start:], uint32(len(b)-start-4))
	return b
}

// leaf puts the entries of a column's i-th value in a page.
type leaf struct {
	put                  func(p *page, i int, repetition byte)
	repeats, mayBeAbsent bool
}

// shred returns the leaves of a column, which lies within depth lists and is there at
// a definition level of defined.
func shred(column arrow.Array, nullable bool, depth, defined byte) (leaves []leaf, err error) {
	absent := defined
	if nullable {
		defined++
	}
	switch c := column.(type) {
	case *array.Struct:
		for j, f := range c.DataType().(*arrow.StructType).Fields() {
			inner, err := shred(c.Field(j), f.Nullable, depth, defined)
			if err != nil {
				return nil, err
			}
			leaves = append(leaves, inner...)
		}
	case *array.List:
		leaves, err = shredList(c, depth, defined)
	default:
		value := plainValue(column)
		if value == nil {
			return nil, fmt.Errorf("a shard cannot hold a %s", column.DataType())
		}
		leaves = []leaf{{repeats: depth > 0, mayBeAbsent: defined > 0, put: func(p *page, i int, repetition byte) {
			p.entry(repetition, defined)
			value(p, i)
		}}}
	}
	if column.NullN() == 0 || !nullable {
		return leaves, err
	}
	for j, present := range leaves {
		leaves[j].put = func(p *page, i int, repetition byte) {
			if column.DataType().ID() == arrow.NULL || column.IsNull(i) {
				p.entry(repetition, absent)
			} else {
				present.put(p, i, repetition)
			}
		}
	}
	return leaves, err
}

func shredList(list *array.List, depth, defined byte) ([]leaf, error) {
	leaves, err := shred(list.ListValues(), list.DataType().(*arrow.ListType).ElemField().Nullable, depth+1, defined+1)
	for j, element := range leaves {
		leaves[j].put = func(p *page, i int, repetition byte) {
			start, end := list.ValueOffsets(i)
			if start == end {
				p.entry(repetition, defined)
			}
			for at := start; at < end; at++ {
				element.put(p, int(at), repetition)
				repetition = depth + 1
			}
		}
	}
	return leaves, err
}

// plainValue returns nil for a type that no stage makes.
func plainValue(column arrow.Array) func(p *page, i int) {
	text := func(p *page, s string) {
		p.values = append(binary.LittleEndian.AppendUint32(p.values, uint32(len(s))), s...)
	}
	switch c := column.(type) {
	case *array.String:
		return func(p *page, i int) { text(p, c.Value(i)) }
	case *array.Binary:
		return func(p *page, i int) { text(p, c.ValueString(i)) }
	case *array.Int64:
		return func(p *page, i int) { p.values = binary.LittleEndian.AppendUint64(p.values, uint64(c.Value(i))) }
	case *array.Float64:
		return func(p *page, i int) {
			p.values = binary.LittleEndian.AppendUint64(p.values, math.Float64bits(c.Value(i)))
		}
	case *array.Boolean:
		return func(p *page, i int) {
			if p.bits%8 == 0 {
				p.values = append(p.values, 0)
			}
			if c.Value(i) {
				p.values[p.bits/8] |= 1 << (p.bits % 8)
			}
			p.bits++
		}
	case *array.Null:
		return func(*page, int) {}
	default:
		return nil
	}
}
