package layout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"pathfinder/internal/dataset"
	"pathfinder/internal/table"
	"pathfinder/reasoning"
)

// Mapper maps a file's records. It is for one goroutine.
type Mapper struct {
	reader   *Reader
	bindings []*binding // the latest first
	current  cells
	scratch  []byte
}

// maxBindings covers files whose rows differ in a few optional keys.
const maxBindings = 32

// Mapper returns a new Mapper.
func (r *Reader) Mapper() *Mapper { return &Mapper{reader: r} }

// cells reads a record. It keeps the first problem that it meets, so that a caller
// checks once.
type cells struct {
	*Reader
	at      *binding
	record  table.Record
	problem error

	listed []reasoning.Option // all the options, empty ones too, once they are read
}

// cells is valid until its next call.
func (m *Mapper) cells(rec table.Record) *cells {
	i := slices.IndexFunc(m.bindings, func(b *binding) bool { return slices.Equal(b.names, rec.Names) })
	if i < 0 {
		i, m.bindings = 0, slices.Insert(m.bindings[:min(len(m.bindings), maxBindings)], 0, m.reader.bind(rec.Names))
	}
	m.current = cells{Reader: m.reader, at: m.bindings[i], record: rec}
	return &m.current
}

// ID returns the one that a record gives itself, if any.
func (m *Mapper) ID(rec table.Record) string {
	if rec.Problem != nil {
		return ""
	}
	c := m.cells(rec)
	return c.text(c.at.id)
}

// Value returns what a record holds in a column, or else under that key of its
// meta. It is nil if that is empty.
func (m *Mapper) Value(rec table.Record, column string) (v any, found bool) {
	c := m.cells(rec)
	f, ok := c.at.others[column]
	if !ok {
		f = field{column, c.at.locate(column)}
		c.at.others[column] = f
	}
	if len(f.places) > 0 {
		return c.value(f), true
	}
	v = member(structured(c.value(c.at.meta)), column)
	return v, v != nil
}

func (c *cells) fail(format string, args ...any) {
	if c.problem == nil {
		c.problem = fmt.Errorf(format, args...)
	}
}

func (c *cells) isMissing(v any) bool {
	text, isText := v.(string)
	return isBlank(v) || isText && c.null != "" && text == c.null
}

func (c *cells) value(f field) any {
	for _, p := range f.places {
		if p.twice {
			c.fail("it has two columns named %q", f.name)
		}
		if v := p.in(c.record.Values); !c.isMissing(v) {
			return v
		}
	}
	return nil
}

func (c *cells) text(f field) string { return c.asText(f.name, c.value(f)) }

func (c *cells) asText(name string, v any) string {
	var text string
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		text = v
	case json.Number:
		return string(v)
	case []byte:
		text = string(v)
	case []any, dataset.Object, json.RawMessage:
		c.fail("%s is a list or an object, where text is expected", name)
	default:
		text = string(dataset.AppendJSON(nil, v))
	}
	if !utf8.ValidString(text) {
		c.fail("%s: %w", name, table.ErrEncoding)
	}
	if strings.IndexByte(text, '\r') >= 0 {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	return strings.TrimSpace(text)
}

// passage reads a text, or a list of texts or of a message's parts, as lines.
func (c *cells) passage(f field) string {
	list, ok := c.value(f).([]any)
	if !ok {
		return c.text(f)
	}
	var lines []string
	for _, item := range list {
		if part, ok := item.(dataset.Object); ok {
			item = member(part, "text")
		}
		if line := c.asText(f.name, item); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// meta returns the columns that the layout does not read as a JSON object, merged
// with the one called meta. Keys are sorted, so the order of columns does not count.
func (m *Mapper) meta(c *cells) json.RawMessage {
	var members dataset.Object
	if v := structured(c.value(c.at.meta)); v != nil {
		var ok bool
		if members, ok = v.(dataset.Object); !ok {
			members = dataset.Object{{Name: "meta", Value: v}}
		}
	}
	if c.fileColumn != "" {
		members = append(members, dataset.Member{Name: c.fileColumn, Value: strings.TrimSuffix(c.stem, "_test")})
	}
	merged := len(members) > 0
	all := append(make(dataset.Object, 0, 16), members...)
	for _, i := range c.at.rest {
		if v := c.record.Values[i]; !c.isMissing(v) && !isEmbedded(v) {
			all = append(all, dataset.Member{Name: strings.TrimSpace(c.record.Names[i]), Value: v})
		}
	}
	if merged {
		slices.SortStableFunc(all, func(a, b dataset.Member) int { return strings.Compare(a.Name, b.Name) })
	}
	m.scratch = slices.CompactFunc(all, func(a, b dataset.Member) bool { return a.Name == b.Name }).AppendJSON(m.scratch[:0])
	return bytes.Clone(m.scratch)
}
