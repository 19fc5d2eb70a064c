package dataset

import (
	"encoding/json"
	"fmt"
	"strings"

	"pathfinder/internal/escape"
)

// Text lays a row out for a person: a column a line, a list's items one under
// another, and nothing for what is empty.
func (o Object) Text() string {
	width := 0
	for _, m := range o {
		width = max(width, len(m.Name))
	}
	var b strings.Builder
	for _, m := range o {
		text := escape.Terminal(textOf(m.Value, "\n"))
		if text == "" || text == "{}" {
			continue
		}
		name := m.Name
		for line := range strings.SplitSeq(text, "\n") {
			b.WriteString(strings.TrimRight(fmt.Sprintf("%-*s  %s", width, name, line), " ") + "\n")
			name = ""
		}
	}
	return b.String()
}

func textOf(v any, between string) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return ""
	case json.RawMessage:
		return string(v)
	case []any:
		for _, item := range v {
			parts = append(parts, textOf(item, " "))
		}
		return strings.Join(parts, between)
	case Object:
		for _, m := range v {
			parts = append(parts, textOf(m.Value, " "))
		}
		return strings.Join(parts, " | ")
	default:
		return fmt.Sprint(v)
	}
}
