package dataset

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Builder is the inverse of [Row].
type Builder struct {
	rows    *array.RecordBuilder
	columns fillers
}

// NewBuilder returns an empty builder of rows of s.
func (s Schema) NewBuilder() Builder {
	rows := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(s, nil))
	return Builder{rows, newFillers(s, rows.Field)}
}

// Add appends a row. Of two members with one name the last counts, and a column with
// none is null. After an error the builder is of no more use.
func (b Builder) Add(row Object) error { return b.columns.add(row) }

// Batch returns the rows so far.
func (b Builder) Batch() Batch { return b.rows.NewRecordBatch() }

// filler is a field's builder, with what Arrow would work out anew for each value.
type filler struct {
	name    string
	isJSON  bool
	builder array.Builder
	inner   fillers // a struct's fields, or a list's element
}

type fillers []filler

func newFillers(fields []arrow.Field, builder func(int) array.Builder) fillers {
	all := make(fillers, len(fields))
	for i, f := range fields {
		all[i] = filler{name: f.Name, isJSON: f.Metadata.FindKey(jsonMarkKey) >= 0, builder: builder(i)}
		switch b := builder(i).(type) {
		case *array.StructBuilder:
			all[i].inner = newFillers(f.Type.(*arrow.StructType).Fields(), b.FieldBuilder)
		case *array.ListBuilder:
			all[i].inner = newFillers(f.Type.(*arrow.ListType).Fields(), func(int) array.Builder { return b.ValueBuilder() })
		}
	}
	return all
}

func (fields fillers) add(o Object) error {
	values := make([]any, len(fields))
	for _, m := range o {
		if i := slices.IndexFunc(fields, func(f filler) bool { return f.name == m.Name }); i >= 0 {
			values[i] = m.Value
		} else if m.Value != nil {
			return fmt.Errorf("%q is not expected", m.Name)
		}
	}
	for i, f := range fields {
		v := values[i]
		if text, isText := v.(string); v != nil && f.isJSON && (!isText || !json.Valid([]byte(text))) {
			var encoded bytes.Buffer
			if err := JSONEncoder(&encoded).Encode(v); err != nil {
				return fmt.Errorf("%q: %w", f.name, err)
			}
			v = string(bytes.TrimSpace(encoded.Bytes()))
		}
		if err := f.add(v); err != nil {
			return fmt.Errorf("%q: %w", f.name, err)
		}
	}
	return nil
}

func (f filler) add(v any) error {
	o, isObject := v.(Object)
	if _, wantsObject := f.builder.(*array.StructBuilder); v == nil || isObject && len(o) == 0 && !wantsObject {
		f.builder.AppendNull()
		return nil
	}
	ok := false
	switch b := f.builder.(type) {
	case *array.StringBuilder:
		ok = appendAs(b.Append, v)
	case *array.BooleanBuilder:
		ok = appendAs(b.Append, v)
	case *array.Int64Builder:
		ok = appendAs(b.Append, whole(v))
	case *array.Float64Builder:
		ok = appendAs(b.Append, fraction(v))
	case *array.StructBuilder:
		if isObject {
			b.Append(true)
			return f.inner.add(o)
		}
	case *array.ListBuilder:
		var items []any
		items, ok = v.([]any)
		b.Append(true)
		for _, item := range items {
			if err := f.inner[0].add(item); err != nil {
				return err
			}
		}
	}
	if !ok {
		text, _ := json.Marshal(v) // it is only for the message
		return fmt.Errorf("%.60s is not of type %s", text, typeName(f.builder.Type()))
	}
	return nil
}

func appendAs[T any](add func(T), v any) bool {
	value, ok := v.(T)
	add(value)
	return ok
}

// fraction returns a number of any type as a float64, and anything else as nil.
func fraction(v any) any {
	if text, ok := v.(json.Number); ok {
		if f, err := strconv.ParseFloat(string(text), 64); err == nil {
			return f
		}
		return nil
	}
	if r := reflect.ValueOf(v); r.CanInt() || r.CanUint() || r.CanFloat() {
		return r.Convert(reflect.TypeFor[float64]()).Float()
	}
	return nil
}

// whole returns a whole number as an int64, and anything else as nil. It takes 3.0,
// which is what pandas makes of 3 in a column that has a null.
func whole(v any) any {
	if text, ok := v.(json.Number); ok {
		if n, err := text.Int64(); err == nil {
			return n
		}
	}
	if r := reflect.ValueOf(v); r.CanInt() {
		return r.Int()
	} else if r.CanUint() && r.Uint() <= math.MaxInt64 {
		return int64(r.Uint())
	}
	if f, ok := fraction(v).(float64); ok && f == math.Trunc(f) && math.Abs(f) <= 1<<53 {
		return int64(f)
	}
	return nil
}

// MarshalText writes the schema in Arrow's own format, as base64.
func (s Schema) MarshalText() ([]byte, error) {
	var buf bytes.Buffer
	err := ipc.NewWriter(&buf, ipc.WithSchema(arrow.NewSchema(s, nil))).Close()
	return base64.StdEncoding.AppendEncode(nil, buf.Bytes()), err
}

// UnmarshalText reads what MarshalText wrote.
func (s *Schema) UnmarshalText(text []byte) error {
	r, err := ipc.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(text)))
	if err != nil {
		return err
	}
	*s, err = Schema(r.Schema().Fields()).Nearest() // which names a list's element as a shard does
	return err
}
