package dataset

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Decode reads a batch into structs. A field is the column that its json tag
// names, and an embedded struct's fields are columns too. Fields are strings,
// bools, ints, floats, and slices, structs and pointers of those.
//
// A null leaves a field zero. A pointer marks a column that may be absent, and an
// embedded pointer a group of them: it is nil where all are absent or null.
// Strings share the batch's memory.
func Decode[T any](b Batch) ([]T, error) {
	rows := make([]T, b.NumRows())
	all := reflect.ValueOf(rows)
	for _, m := range membersOf(reflect.TypeFor[T]()) {
		at := b.Schema().FieldIndices(m.name)
		if len(at) == 0 {
			if m.optional {
				continue
			}
			return nil, fmt.Errorf("the input has no column %q", m.name)
		}
		column := b.Column(at[0])
		if want := typeOf(m.typ); !holds(column.DataType(), want) {
			return nil, fmt.Errorf("column %q is %s, not %s", m.name, column.DataType(), want)
		}
		read := reader(m.typ, column)
		for i := range rows {
			if column.IsValid(i) {
				read(allocate(all.Index(i), m.index), i)
			}
		}
	}
	return rows, nil
}

// holds reports whether a column has all that is wanted of it.
func holds(have, want arrow.DataType) bool {
	if have.ID() != want.ID() {
		return false
	}
	switch want := want.(type) {
	case *arrow.ListType:
		return holds(have.(*arrow.ListType).Elem(), want.Elem())
	case *arrow.StructType:
		for _, w := range want.Fields() {
			if h, ok := have.(*arrow.StructType).FieldByName(w.Name); !ok || !holds(h.Type, w.Type) {
				return false
			}
		}
	}
	return true
}

// allocate returns a nested field, and makes the embedded structs on the way.
func allocate(v reflect.Value, index []int) reflect.Value {
	for _, i := range index {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	return v
}

// readFunc sets dst to a column's i-th value. One is built for each column, so
// that types are looked at once a batch rather than once a value.
type readFunc func(dst reflect.Value, i int)

func reader(t reflect.Type, column arrow.Array) readFunc {
	read := valueReader(t, column)
	if column.NullN() == 0 {
		return read
	}
	return func(dst reflect.Value, i int) {
		if column.IsValid(i) {
			read(dst, i)
		}
	}
}

func valueReader(t reflect.Type, column arrow.Array) readFunc {
	if t.Kind() == reflect.Pointer {
		read := valueReader(t.Elem(), column)
		return func(dst reflect.Value, i int) {
			dst.Set(reflect.New(t.Elem()))
			read(dst.Elem(), i)
		}
	}
	switch c := column.(type) {
	case *array.String:
		if t == rawJSON {
			return func(dst reflect.Value, i int) { dst.SetBytes([]byte(c.Value(i))) }
		}
		return func(dst reflect.Value, i int) { dst.SetString(c.Value(i)) }
	case *array.Boolean:
		return func(dst reflect.Value, i int) { dst.SetBool(c.Value(i)) }
	case *array.Int64:
		return func(dst reflect.Value, i int) { dst.SetInt(c.Value(i)) }
	case *array.Float64:
		return func(dst reflect.Value, i int) { dst.SetFloat(c.Value(i)) }
	case *array.List:
		read := reader(t.Elem(), c.ListValues())
		return func(dst reflect.Value, i int) {
			start, end := c.ValueOffsets(i)
			n := int(end - start)
			dst.Grow(n)
			dst.SetLen(n)
			for j := range n {
				read(dst.Index(j), int(start)+j)
			}
		}
	default:
		return structReader(t, column.(*array.Struct))
	}
}

func structReader(t reflect.Type, column *array.Struct) readFunc {
	fields := membersOf(t)
	reads := make([]readFunc, len(fields))
	for j, m := range fields {
		at, _ := column.DataType().(*arrow.StructType).FieldIdx(m.name)
		reads[j] = reader(m.typ, column.Field(at))
	}
	return func(dst reflect.Value, i int) {
		for j, read := range reads {
			read(allocate(dst, fields[j].index), i)
		}
	}
}

// Encode is the inverse of [Decode]. A nil pointer is a null, and a nil slice an
// empty list.
func Encode[T any](rows []T) Batch { return EncodeAs(SchemaOf[T](), rows) }

// EncodeAs encodes only some of T's columns, which are in T's order.
func EncodeAs[T any](columns Schema, rows []T) Batch {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(columns, nil))
	b.Reserve(len(rows))
	fields := slices.DeleteFunc(slices.Clone(membersOf(reflect.TypeFor[T]())), func(m member) bool { return columns.Index(m.name) < 0 })
	write := membersWriter(fields, b.Field)
	all := reflect.ValueOf(rows)
	for j, m := range fields { // a builder left to grow would copy its text twice over
		if text, ok := b.Field(j).(*array.StringBuilder); ok && !m.optional {
			size := 0
			for i := range rows {
				size += all.Index(i).FieldByIndex(m.index).Len()
			}
			text.ReserveData(size)
		}
	}
	for i := range rows {
		write(all.Index(i))
	}
	return b.NewRecordBatch()
}

type writeFunc func(src reflect.Value)

func membersWriter(fields []member, builder func(int) array.Builder) writeFunc {
	writes := make([]writeFunc, len(fields))
	for j, m := range fields {
		writes[j] = writer(m.typ, builder(j))
	}
	return func(src reflect.Value) {
		for j, write := range writes {
			if v, err := src.FieldByIndexErr(fields[j].index); err == nil {
				write(v)
			} else { // behind a nil embedded pointer
				builder(j).AppendNull()
			}
		}
	}
}

func writer(t reflect.Type, builder array.Builder) writeFunc {
	if t.Kind() == reflect.Pointer {
		write := writer(t.Elem(), builder)
		return func(src reflect.Value) {
			if src.IsNil() {
				builder.AppendNull()
			} else {
				write(src.Elem())
			}
		}
	}
	switch b := builder.(type) {
	case *array.StringBuilder:
		if t == rawJSON {
			return func(src reflect.Value) { b.BinaryBuilder.Append(src.Bytes()) }
		}
		return func(src reflect.Value) { b.Append(src.String()) }
	case *array.BooleanBuilder:
		return func(src reflect.Value) { b.Append(src.Bool()) }
	case *array.Int64Builder:
		return func(src reflect.Value) { b.Append(src.Int()) }
	case *array.Float64Builder:
		return func(src reflect.Value) { b.Append(src.Float()) }
	case *array.ListBuilder:
		write := writer(t.Elem(), b.ValueBuilder())
		return func(src reflect.Value) {
			b.Append(true)
			for j := range src.Len() {
				write(src.Index(j))
			}
		}
	default:
		s := builder.(*array.StructBuilder)
		write := membersWriter(membersOf(t), s.FieldBuilder)
		return func(src reflect.Value) {
			s.Append(true)
			write(src)
		}
	}
}
