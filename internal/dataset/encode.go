package dataset

import (
	"iter"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Encode is the inverse of [Decode]. A nil pointer is a null, and a nil slice an
// empty list.
func Encode[T any](rows []T) Batch { return EncodeAs(SchemaOf[T](), rows) }

// EncodeAs encodes only some of T's columns, which are in T's order.
func EncodeAs[T any](columns Schema, rows []T) Batch {
	all := reflect.ValueOf(rows)
	each := cells{len(rows), func(yield func(reflect.Value) bool) { yieldItems(all, yield) }}
	arrays := make([]arrow.Array, len(columns))
	for j, data := range each.members(reflect.TypeFor[T](), columns) {
		arrays[j] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(arrow.NewSchema(columns, nil), arrays, int64(len(rows)))
}

// cells are the values of a column, in which the zero Value is a null. Their number
// is known, so each buffer is made once and at its size, which Arrow's builders cannot do.
type cells struct {
	count int
	all   iter.Seq[reflect.Value]
}

func yieldItems(list reflect.Value, yield func(reflect.Value) bool) {
	for i := range list.Len() {
		yield(list.Index(i)) // no walk ends early
	}
}

// members encodes those fields of the struct t that are wanted.
func (c cells) members(t reflect.Type, wanted Schema) (columns []arrow.ArrayData) {
	for _, m := range membersOf(t) {
		if at := wanted.Index(m.name); at >= 0 {
			columns = append(columns, c.field(m.index).encode(m.typ, wanted[at].Type))
		}
	}
	return columns
}

// field follows pointers on the way, and at the end.
func (c cells) field(index []int) cells {
	return cells{c.count, func(yield func(reflect.Value) bool) {
		c.all(func(v reflect.Value) bool {
			for _, i := range index {
				if v.IsValid() {
					v = reflect.Indirect(v.Field(i))
				}
			}
			return yield(v)
		})
	}}
}

func (c cells) items(count int) cells {
	return cells{count, func(yield func(reflect.Value) bool) {
		item := func(v reflect.Value) bool { return yield(reflect.Indirect(v)) }
		for list := range c.all {
			if list.IsValid() {
				yieldItems(list, item)
			}
		}
	}}
}

func (c cells) encode(t reflect.Type, as arrow.DataType) arrow.ArrayData {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var (
		valid, nulls = make([]byte, bitutil.BytesForBits(int64(c.count))), c.count
		buffers      = []*memory.Buffer{memory.NewBufferBytes(valid)}
		children     []arrow.ArrayData
	)
	walk := func(set func(i int, v reflect.Value)) {
		i := 0
		for v := range c.all {
			if v.IsValid() {
				bitutil.SetBit(valid, i)
				set(i, v)
				nulls--
			}
			i++
		}
	}
	add := func(data []byte) { buffers = append(buffers, memory.NewBufferBytes(data)) }
	addOffsets := func(length func(v reflect.Value) int) (total int) {
		offsets := make([]int32, c.count+1)
		walk(func(i int, v reflect.Value) { offsets[i+1] = int32(length(v)) })
		for i, length := range offsets {
			total += int(length)
			offsets[i] = int32(total)
		}
		add(arrow.GetBytes(offsets))
		return total
	}
	switch as := as.(type) {
	case *arrow.StringType:
		spare := spareTexts.Get().(*[]string)
		texts := (*spare)[:0]
		size := addOffsets(func(v reflect.Value) int {
			text := textOfCell(v)
			texts = append(texts, text)
			return len(text)
		})
		add(joined(texts, size))
		clear(texts)
		*spare = texts
		spareTexts.Put(spare)
	case *arrow.ListType:
		children = append(children, c.items(addOffsets(reflect.Value.Len)).encode(t.Elem(), as.Elem()))
	case *arrow.StructType:
		walk(func(int, reflect.Value) {})
		children = c.members(t, as.Fields())
	case *arrow.BooleanType:
		bits := make([]byte, len(valid))
		walk(func(i int, v reflect.Value) { bitutil.SetBitTo(bits, i, v.Bool()) })
		add(bits)
	case *arrow.Int64Type:
		numbers := make([]int64, c.count)
		walk(func(i int, v reflect.Value) { numbers[i] = v.Int() })
		add(arrow.GetBytes(numbers))
	default:
		numbers := make([]float64, c.count)
		walk(func(i int, v reflect.Value) { numbers[i] = v.Float() })
		add(arrow.GetBytes(numbers))
	}
	return array.NewData(as, c.count, buffers, children, nulls, 0)
}

// joined copies texts into memory that, unlike make's, is not cleared first.
func joined(texts []string, size int) []byte {
	if size == 0 {
		return []byte{} // Arrow takes nil for nulls
	}
	var all strings.Builder
	all.Grow(size)
	for _, text := range texts {
		all.WriteString(text)
	}
	return unsafe.Slice(unsafe.StringData(all.String()), size)
}

// textOfCell lends a string, or raw JSON as one.
func textOfCell(v reflect.Value) string {
	if v.Kind() == reflect.String {
		return v.String()
	}
	raw := v.Bytes()
	return unsafe.String(unsafe.SliceData(raw), len(raw))
}

var spareTexts = sync.Pool{New: func() any { return new([]string) }}
