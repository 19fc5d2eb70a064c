package dataset

import (
	"fmt"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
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
