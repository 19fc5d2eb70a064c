package dataset

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// The functions here find types for columns that no struct declares. They give only
// the types that [SchemaOf] does, and arrow.Null for what no value has shown yet.

// maxFields keeps an object that is keyed by data from becoming a column for each key.
const maxFields = 1024

// ListOf is the type of a list, as a shard holds it.
func ListOf(element arrow.DataType) arrow.DataType {
	return arrow.ListOfField(Field("element", element))
}

// Field is a column that may be null.
func Field(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

// JSONField is a column that holds any value, as JSON text.
func JSONField(name string) arrow.Field {
	return arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true, Metadata: jsonMark}
}

// Infer widens a type until it holds a decoded JSON value too.
func Infer(known arrow.DataType, v any) (t arrow.DataType, err error) {
	t = arrow.Null
	switch v := v.(type) {
	case string:
		t = arrow.BinaryTypes.String
	case bool:
		t = arrow.FixedWidthTypes.Boolean
	case json.Number:
		if t = arrow.PrimitiveTypes.Int64; strings.ContainsAny(string(v), ".eE") {
			t = arrow.PrimitiveTypes.Float64
		}
	case []any:
		for _, item := range v {
			if t, err = Infer(t, item); err != nil {
				return nil, err
			}
		}
		t = ListOf(t)
	case Object:
		var fields Schema
		for _, m := range v {
			inner, err := Infer(arrow.Null, m.Value)
			if err != nil {
				return nil, err
			}
			fields = append(fields, Field(m.Name, inner))
		}
		if fields, err = (Schema{}).Widen(fields); err != nil { // a name may come twice
			return nil, err
		}
		if len(fields) > 0 { // Parquet has no empty struct
			t = arrow.StructOf(fields...)
		}
	}
	return widen(known, t)
}

// Widen returns a schema that holds the rows of both.
func (s Schema) Widen(other Schema) (_ Schema, err error) {
	wide := slices.Clone(s)
	for _, f := range other {
		i := wide.Index(f.Name)
		if i < 0 && len(wide) == maxFields {
			return nil, fmt.Errorf("there are more than %d different names", maxFields)
		}
		if i < 0 {
			wide = append(wide, f)
		} else if wide[i].Type, err = widen(wide[i].Type, f.Type); err != nil {
			return nil, fmt.Errorf("%q: %w", f.Name, err)
		}
	}
	return wide, nil
}

func widen(a, b arrow.DataType) (arrow.DataType, error) {
	switch x, y := a.ID(), b.ID(); {
	case x == arrow.NULL, x == arrow.INT64 && y == arrow.FLOAT64:
		return b, nil
	case y == arrow.NULL, x == arrow.FLOAT64 && y == arrow.INT64:
		return a, nil
	case x != y:
		return nil, fmt.Errorf("some values are %s and some %s", typeName(a), typeName(b))
	case x == arrow.LIST:
		element, err := widen(a.(*arrow.ListType).Elem(), b.(*arrow.ListType).Elem())
		if err != nil {
			return nil, err
		}
		return ListOf(element), nil
	case x == arrow.STRUCT:
		fields, err := Schema(a.(*arrow.StructType).Fields()).Widen(b.(*arrow.StructType).Fields())
		return arrow.StructOf(fields...), err
	default:
		return a, nil
	}
}

// Nearest returns the type in which a shard keeps values of any Arrow type. Text
// stands in for arrow.Null.
func Nearest(t arrow.DataType) (arrow.DataType, error) {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return Nearest(t.ValueType)
	case arrow.ListLikeType:
		element, err := Nearest(t.Elem())
		if err != nil {
			return nil, err
		}
		return ListOf(element), nil
	case *arrow.StructType:
		if fields, err := Schema(t.Fields()).Nearest(); err != nil || len(fields) > 0 {
			return arrow.StructOf(fields...), err
		}
	}
	switch id := t.ID(); {
	case id == arrow.BOOL:
		return t, nil
	case arrow.IsInteger(id):
		return arrow.PrimitiveTypes.Int64, nil
	case arrow.IsFloating(id):
		return arrow.PrimitiveTypes.Float64, nil
	case slices.Contains([]arrow.Type{arrow.STRING, arrow.LARGE_STRING, arrow.STRING_VIEW, arrow.NULL}, id):
		return arrow.BinaryTypes.String, nil
	}
	return nil, fmt.Errorf("a column holds text, numbers, booleans, lists and structs, and not %s", t)
}

// Nearest is [Nearest] for each column.
func (s Schema) Nearest() (nearest Schema, _ error) {
	for _, f := range s {
		t, err := Nearest(f.Type)
		if err != nil {
			return nil, err
		}
		if f.Metadata.FindKey(jsonMarkKey) >= 0 {
			nearest = append(nearest, JSONField(f.Name))
		} else {
			nearest = append(nearest, Field(f.Name, t))
		}
	}
	return nearest, nil
}

// Shown undoes [Nearest]: text that is null throughout may yet be of any type.
func Shown(column arrow.Array) arrow.DataType {
	switch c := column.(type) {
	case *array.List:
		return ListOf(Shown(c.ListValues()))
	case *array.Struct:
		fields := c.DataType().(*arrow.StructType).Fields()
		for i, f := range fields {
			fields[i] = Field(f.Name, Shown(c.Field(i)))
		}
		return arrow.StructOf(fields...)
	case *array.String:
		if c.NullN() == c.Len() {
			return arrow.Null
		}
	}
	return column.DataType()
}
