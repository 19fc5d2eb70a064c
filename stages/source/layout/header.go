package layout

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"pathfinder/internal/dataset"
	"pathfinder/internal/table"
)

// header is the names of a row's columns.
type header struct {
	names  []string
	folded map[string][]int
}

func newHeader(names []string) header {
	h := header{names, make(map[string][]int, len(names))}
	for i, name := range names {
		key := fold(name)
		h.folded[key] = append(h.folded[key], i)
	}
	return h
}

// fold leaves what counts in a column's name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// place is where a row holds a value.
type place struct {
	column int
	within []string // the keys that lead to it
	twice  bool     // another column has the same name
}

// locate returns the places that a name may mean, the likeliest first.
func (h header) locate(name string) (places []place) {
	if p, ok := h.column(name); ok {
		return []place{p}
	}
	for choice := range strings.SplitSeq(name, "|") {
		p, ok := h.column(choice)
		if outer, inner, nested := strings.Cut(choice, "."); nested && !ok {
			p, ok = h.column(outer)
			p.within = strings.Split(inner, ".")
		}
		if ok {
			places = append(places, p)
		}
	}
	return places
}

// column prefers an exact name to one that differs in case or padding.
func (h header) column(name string) (place, bool) {
	alike := h.folded[fold(name)]
	if name == "" || len(alike) == 0 {
		return place{}, false
	}
	if exact := slices.DeleteFunc(slices.Clone(alike), func(i int) bool { return h.names[i] != name }); len(exact) > 0 {
		alike = exact
	}
	return place{column: alike[0], twice: len(alike) > 1}, true
}

func (h header) has(name string) bool { return len(h.locate(name)) > 0 }

func (p place) in(values []any) any {
	v := values[p.column]
	for _, key := range p.within {
		v = member(structured(v), key)
	}
	return v
}

// speakers are the names that the two sides of a conversation go by.
var speakers = map[string][]string{"user": {"user", "human"}, "assistant": {"assistant", "gpt"}}

// member returns an object's value, a list's item by its position from 0, or the
// first turn of a speaker.
func member(v any, key string) any {
	switch v := v.(type) {
	case dataset.Object:
		at := slices.IndexFunc(v, func(m dataset.Member) bool { return m.Name == key })
		if at < 0 {
			key = fold(key)
			at = slices.IndexFunc(v, func(m dataset.Member) bool { return fold(m.Name) == key })
		}
		if at >= 0 {
			return v[at].Value
		}
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(v) {
			return v[i]
		}
		return turnOf(v, key)
	}
	return nil
}

// either returns the first of an object's members that is not blank.
func either(v any, keys ...string) any {
	for _, key := range keys {
		if found := member(v, key); !isBlank(found) {
			return found
		}
	}
	return nil
}

func turnOf(turns []any, speaker string) any {
	for i, turn := range turns {
		who, named := either(turn, "role", "from").(string)
		if slices.Contains(speakers[speaker], strings.ToLower(who)) || !named && speakers[speaker] != nil && (i == 0) == (speaker == "user") {
			return either(turn, "content", "value")
		}
	}
	return nil
}

// structured opens a list or object that is written as text inside a cell.
func structured(v any) any {
	if text := strings.TrimSpace(dataset.TextIn(v)); strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		if parsed, err := table.Parse(text); err == nil {
			return parsed
		}
	}
	return v
}

func isBlank(v any) bool {
	switch v := v.(type) {
	case string:
		return strings.TrimSpace(v) == ""
	case []any:
		return len(v) == 0
	case []byte:
		return len(v) == 0
	default:
		return v == nil
	}
}
