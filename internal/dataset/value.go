package dataset

import (
	"bytes"
	"encoding/json"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Object is a row or struct whose shape is known only at run time. Unlike a map,
// it keeps its order. A value is nil, a string, bool or number, a []any, an
// Object, or anything else that encoding/json can print.
type Object []Member

// Member is one named value of an Object.
type Member struct {
	Name  string
	Value any
}

// Row returns a batch's i-th row.
func Row(b Batch, i int) Object {
	return object(b.Schema().Fields(), b.Column, i)
}

// Cells returns a function that gives the values of a batch's j-th column.
func Cells(b Batch, j int) func(i int) any {
	field, column := b.Schema().Field(j), b.Column(j)
	if text, ok := column.(*array.String); ok && text.NullN() == 0 && field.Metadata.FindKey(jsonMarkKey) < 0 {
		return func(i int) any { return text.Value(i) }
	}
	return func(i int) any { return cell(&field, column, i) }
}

func object(fields Schema, column func(int) arrow.Array, i int) Object {
	o := make(Object, len(fields))
	for j := range fields {
		o[j] = Member{fields[j].Name, cell(&fields[j], column(j), i)}
	}
	return o
}

func cell(f *arrow.Field, column arrow.Array, i int) any {
	v := value(column, i)
	if text, ok := v.(string); ok && f.Metadata.FindKey(jsonMarkKey) >= 0 && json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	return v
}

// TextIn returns a string, or the text of raw JSON, and "" for any other value.
func TextIn(v any) string {
	if raw, ok := v.(json.RawMessage); ok {
		return string(raw)
	}
	text, _ := v.(string)
	return text
}

func value(column arrow.Array, i int) any {
	if column.IsNull(i) {
		return nil
	}
	switch c := column.(type) {
	case *array.String:
		return c.Value(i)
	case *array.Struct:
		return object(c.DataType().(*arrow.StructType).Fields(), c.Field, i)
	case *array.Dictionary:
		return value(c.Dictionary(), c.GetValueIndex(i))
	case array.ListLike: // a map too, as a list of its keys and values
		start, end := c.ValueOffsets(i)
		list := make([]any, end-start)
		for j := range list {
			list[j] = value(c.ListValues(), int(start)+j)
		}
		return list
	case *array.Float32:
		return finite(c.Value(i))
	case *array.Float64:
		return finite(c.Value(i))
	}
	return column.GetOneForMarshal(i)
}

// finite is nil for the numbers that JSON lacks. By NaN pandas means "missing".
func finite[F float32 | float64](f F) any {
	if math.IsNaN(float64(f)) || math.IsInf(float64(f), 0) {
		return nil
	}
	return f
}

// JSONEncoder returns an encoder that leaves the tags of a trace legible.
func JSONEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// IndentedJSON returns v as the content of a file that people read.
func IndentedJSON(v any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := JSONEncoder(&buf)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(v)
	return buf.Bytes(), err
}
