package dataset

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// MarshalJSON prints the members in order.
func (o Object) MarshalJSON() ([]byte, error) { return o.AppendJSON(nil), nil }

// AppendJSON appends the object as compact JSON.
func (o Object) AppendJSON(b []byte) []byte {
	b = append(b, '{')
	for i, m := range o {
		if i > 0 {
			b = append(b, ',')
		}
		b = AppendJSON(append(appendQuoted(b, m.Name), ':'), m.Value)
	}
	return append(b, '}')
}

// AppendJSON appends a value of an [Object] as [JSONEncoder] would, and for the
// common ones several times as fast. What JSON cannot hold is written as a string.
func AppendJSON(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "null"...)
	case string:
		return appendQuoted(b, v)
	case json.Number:
		return append(b, v...)
	case bool:
		return strconv.AppendBool(b, v)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case Object:
		return v.AppendJSON(b)
	case []any:
		b = append(b, '[')
		for i, item := range v {
			if i > 0 {
				b = append(b, ',')
			}
			b = AppendJSON(b, item)
		}
		return append(b, ']')
	default:
		return appendEncoded(b, v)
	}
}

func appendQuoted(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			return appendEncoded(b, s)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

func appendEncoded(b []byte, v any) []byte {
	buf := bytes.NewBuffer(b)
	if JSONEncoder(buf).Encode(v) != nil {
		return appendQuoted(b, fmt.Sprint(v))
	}
	return buf.Bytes()[:buf.Len()-1] // less the encoder's newline
}
