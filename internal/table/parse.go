package table

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"pathfinder/internal/dataset"
)

var errDeep = fmt.Errorf("it is nested deeper than the limit of %d levels", maxDepth)

// Parse reads JSON, and what Python writes in its stead: NaN, which is null here,
// and the single quotes, None, True and False of a printed list. It keeps the
// order of keys and the digits of numbers. Strings share the text's memory.
func Parse(text string) (any, error) {
	p := parser{text: text}
	v := p.value(0)
	return v, p.finish()
}

// parser keeps its first fault, and is then at the end of the text.
type parser struct {
	text string
	at   int
	err  error
}

func (p *parser) fail(expected string) {
	if p.err == nil {
		p.err = fmt.Errorf("it is not valid JSON: %s is missing at byte %d", expected, p.at+1)
	}
	p.at = len(p.text)
}

func (p *parser) finish() error {
	if p.peek(); p.at < len(p.text) {
		p.fail("the end")
	}
	return p.err
}

func skipSpace(s string, i int) int {
	for i < len(s) && (s[i] == ' ' || s[i] == '\n' || s[i] == '\r' || s[i] == '\t') {
		i++
	}
	return i
}

func (p *parser) peek() byte {
	if p.at = skipSpace(p.text, p.at); p.at < len(p.text) {
		return p.text[p.at]
	}
	return 0
}

// skip takes the next byte if it is c.
func (p *parser) skip(c byte) bool {
	found := p.peek() == c
	if found {
		p.at++
	}
	return found
}

// more steps to the next item of a list or object, or past its end.
func (p *parser) more(end byte) bool { return !p.skip(end) && p.err == nil }

func (p *parser) endItem(end byte) {
	if c := p.peek(); c == ',' {
		p.at++
	} else if c != end {
		p.fail("a comma or " + string(end))
	}
}

// members reads the object that comes next.
func (p *parser) members(depth int, member func(name string, value any)) {
	for p.at++; p.more('}'); p.endItem('}') {
		name := p.quoted()
		if !p.skip(':') {
			p.fail("a colon")
			return
		}
		member(name, p.value(depth+1))
	}
}

func (p *parser) value(depth int) any {
	switch c := p.peek(); {
	case c == '"' || c == '\'':
		return p.quoted()
	case c != '{' && c != '[':
		return p.word()
	case depth == maxDepth:
		p.err, p.at = errDeep, len(p.text)
		return nil
	case c == '{':
		object := make(dataset.Object, 0, 4)
		p.members(depth, func(name string, value any) { object = append(object, dataset.Member{Name: name, Value: value}) })
		return object
	default:
		list := make([]any, 0, 4)
		for p.at++; p.more(']'); p.endItem(']') {
			list = append(list, p.value(depth+1))
		}
		return list
	}
}

func (p *parser) word() any {
	word := p.text[p.at:]
	if end := strings.IndexAny(word, ",]} \t\r\n"); end >= 0 {
		word = word[:end]
	}
	var v any
	switch word {
	case "null", "None", "NaN", "nan", "Infinity", "-Infinity":
	case "true", "True":
		v = true
	case "false", "False":
		v = false
	default:
		if word == "" || word[0] != '-' && (word[0] < '0' || word[0] > '9') || !json.Valid([]byte(word)) {
			p.fail("a value")
			return nil
		}
		v = json.Number(word)
	}
	p.at += len(word)
	return v
}

// closingQuote returns where the string that opens at s[i] closes, or -1.
func closingQuote(s string, i int) int {
	for quote := s[i]; ; {
		next := strings.IndexByte(s[i+1:], quote)
		if next < 0 {
			return -1
		}
		i += 1 + next
		escapes := 0
		for s[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

func (p *parser) quoted() string {
	end := -1
	if c := p.peek(); c == '"' || c == '\'' {
		end = closingQuote(p.text, p.at)
	}
	if end < 0 {
		p.fail("a quote")
		return ""
	}
	s, ok := unescape(p.text[p.at+1 : end])
	if !ok {
		p.fail("a known escape after a backslash")
		return ""
	}
	p.at = end + 1
	return s
}

func unescape(s string) (string, bool) {
	at := strings.IndexByte(s, '\\')
	if at < 0 {
		return s, true
	}
	var out strings.Builder
	out.Grow(len(s))
	for ; at >= 0; at = strings.IndexByte(s, '\\') {
		out.WriteString(s[:at])
		r, size := escaped(s[at:])
		if size == 0 {
			return "", false
		}
		s = s[at+size:]
		if utf16.IsSurrogate(r) {
			low, size := escaped(s)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				s = s[size:]
			}
		}
		out.WriteRune(r)
	}
	out.WriteString(s)
	return out.String(), true
}

// escaped reads the escape that s begins with. Its size is 0 if there is none.
func escaped(s string) (r rune, size int) {
	if len(s) < 2 || s[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(`"'\/bfnrt`, s[1]); i >= 0 {
		return rune("\"'\\/\b\f\n\r\t"[i]), 2
	}
	if i := strings.IndexByte("xuU", s[1]); i >= 0 { // of 2, 4 and 8 digits
		size = 2 + 2<<i
		if n, err := strconv.ParseUint(s[2:min(size, len(s))], 16, 31); err == nil && size <= len(s) {
			return rune(n), size
		}
	}
	return 0, 0
}
