package table

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"
)

// window cuts text into lines, rows or JSON values without parsing them. What it
// returns shares its blocks, which are never written again.
type window struct {
	from  io.Reader
	rest  string // read and not yet taken
	line  int    // on which rest begins
	limit int    // of one line or value
	err   error  // that ended the reading
}

func newWindow(from io.Reader, limit int) *window {
	return &window{from: from, line: 1, limit: limit}
}

// grow reads at least as much again as is at hand, so that to scan a long row anew
// each time takes linear time. It reports whether there was more.
func (w *window) grow() bool {
	if w.err == nil && len(w.rest) > w.limit {
		w.err = errLongRow
	}
	if w.err != nil {
		return false
	}
	had := len(w.rest)
	block := make([]byte, min(max(chunkBytes, 2*had), w.limit+1))
	n := copy(block, w.rest)
	for n < len(block) && w.err == nil { // io.ReadFull would hide a gzip file's unexpected end
		var read int
		read, w.err = w.from.Read(block[n:])
		n += read
	}
	w.rest = unsafe.String(&block[0], n)
	return n > had
}

func (w *window) take(n int) string {
	taken := w.rest[:n]
	w.rest, w.line = w.rest[n:], w.line+strings.Count(taken, "\n")
	return taken
}

// failure says why no more could be read.
func (w *window) failure() error {
	if errors.Is(w.err, io.EOF) {
		return fmt.Errorf("line %d: its JSON is not closed: the file may be cut short", w.line)
	}
	return fmt.Errorf("line %d: %w", w.line, w.err)
}

// nextLine returns io.EOF after the last line.
func (w *window) nextLine() (string, error) {
	for {
		if end := strings.IndexByte(w.rest, '\n'); end >= 0 {
			line := w.rest[:end]
			w.rest, w.line = w.rest[end+1:], w.line+1
			return line, nil
		}
		switch {
		case w.grow():
		case !errors.Is(w.err, io.EOF):
			return "", w.failure()
		case w.rest == "":
			return "", io.EOF
		default:
			return w.take(len(w.rest)), nil
		}
	}
}

// peek returns the next byte that is not space, or 0 if there is none.
func (w *window) peek() byte {
	for {
		if w.take(skipSpace(w.rest, 0)); w.rest != "" {
			return w.rest[0]
		}
		if !w.grow() {
			return 0
		}
	}
}

// skip takes the next byte if it is c.
func (w *window) skip(c byte) bool {
	found := w.peek() == c
	if found {
		w.take(1)
	}
	return found
}

func (w *window) expect(c byte) error {
	switch {
	case w.skip(c):
		return nil
	case w.rest == "":
		return w.failure()
	default:
		return fmt.Errorf("line %d: its JSON cannot be read: %q is missing", w.line, c)
	}
}

// value takes the next value, which it finds by quotes and brackets alone.
func (w *window) value() (raw string, line int, err error) {
	w.peek()
	for {
		if end := valueEnd(w.rest); end > 0 {
			line = w.line
			return w.take(end), line, nil
		} else if end == 0 {
			return "", 0, fmt.Errorf("line %d: its JSON cannot be read: a value is missing", w.line)
		}
		if !w.grow() {
			return "", 0, w.failure()
		}
	}
}

// valueEnd returns the length of the value that s begins with, or -1 if it goes on.
func valueEnd(s string) int {
	if s != "" && s[0] != '{' && s[0] != '[' && s[0] != '"' {
		return strings.IndexAny(s, ",]} \t\r\n")
	}
	depth := 0
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			if i = closingQuote(s, i); i < 0 {
				return -1
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
	return -1
}

// errEnough ends a walk that has no fault.
var errEnough = errors.New("enough has been read")

// each calls item at each item of the list or object that comes next. Item takes it.
func (w *window) each(open, end byte, item func() error) error {
	if err := w.expect(open); err != nil {
		return err
	}
	for !w.skip(end) {
		if err := item(); err != nil {
			return err
		}
		if w.peek() != end {
			if err := w.expect(','); err != nil {
				return err
			}
		}
	}
	return nil
}

// members calls member after each key of the object that comes next.
func (w *window) members(member func(key string) error) error {
	return w.each('{', '}', func() error {
		raw, line, err := w.value()
		if err != nil {
			return err
		}
		parsed, _ := Parse(raw)
		key, ok := parsed.(string)
		if !ok {
			return fmt.Errorf("line %d: its JSON cannot be read: a key needs double quotes", line)
		}
		if err := w.expect(':'); err != nil {
			return err
		}
		return member(key)
	})
}

// end fails unless the text is over.
func (w *window) end() error {
	switch w.peek(); {
	case w.rest != "":
		return fmt.Errorf("line %d: more follows the end of its JSON", w.line)
	case errors.Is(w.err, io.EOF):
		return nil
	default:
		return w.failure()
	}
}
