package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrEncoding is the problem of a row whose bytes are not text.
var ErrEncoding = errors.New(`it is not UTF-8: save the file as UTF-8, or set encoding, as in encoding = "windows-1252"`)

var errLongRow = fmt.Errorf("a row is longer than the limit of %d MB", maxRowBytes>>20)

// byteOrderMark is left at the start of a line where files have been joined.
const byteOrderMark = "\uFEFF"

// headBytes is how much of a file is looked at to learn how it was saved.
const headBytes = 64 << 10

// CheckEncoding fails for a name that [File.Encoding] does not take.
func CheckEncoding(name string) error {
	_, err := htmlindex.Get(name)
	return err
}

// text is a file as UTF-8, whose lines end in LF or CR LF.
type text struct {
	*bufio.Reader
	io.Closer
}

func (f File) openText() (text, error) {
	in, err := f.Open()
	if err != nil {
		return text{}, err
	}
	decoded, err := f.decode(in)
	if err != nil {
		return text{}, errors.Join(err, in.Close())
	}
	return text{decoded, in}, nil
}

func (f File) decode(in io.Reader) (*bufio.Reader, error) {
	if strings.HasSuffix(strings.ToLower(f.Name), ".gz") {
		var err error
		if in, err = gzip.NewReader(in); err != nil {
			return nil, fmt.Errorf("it cannot be read as gzip: %s", err.Error()) // an EOF here is no end of rows
		}
	}
	r := bufio.NewReaderSize(in, headBytes)
	decoder, plain := transform.Transformer(transform.Nop), f.Encoding == ""
	if !plain {
		encoding, err := htmlindex.Get(f.Encoding)
		if err != nil {
			return nil, err
		}
		decoder = encoding.NewDecoder()
	}
	// A read that fails at a peek fails again where it is reported.
	if first, _ := r.Peek(1); !plain || len(first) > 0 && first[0] >= 0xEF { // as every byte order mark begins
		r = bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(decoder)), headBytes)
	}
	head, _ := r.Peek(headBytes)
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return nil, errors.New("it is a zip archive or a workbook, not text: if it is a workbook, name it .xlsx")
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return nil, errors.New("it is compressed with gzip: add .gz to its name")
	case bytes.Contains(head[:min(len(head), 16)], []byte{0}):
		return nil, errors.New(`it is not UTF-8: if it is UTF-16 with no byte order mark, set encoding = "utf-16le" or "utf-16be"`)
	case endsLinesInReturns(head):
		return bufio.NewReaderSize(bareReturns{r}, headBytes), nil
	}
	return r, nil
}

// endsLinesInReturns allows for LF within quotes, which is how Excel for Mac saves a cell's breaks.
func endsLinesInReturns(head []byte) (found bool) {
	if !bytes.ContainsRune(head, '\n') {
		return bytes.ContainsRune(head, '\r')
	}
	quoted := false
	for _, c := range head {
		switch {
		case c == '"':
			quoted = !quoted
		case c == '\n' && !quoted:
			return false
		case c == '\r' && !quoted:
			found = true
		}
	}
	return found
}

// bareReturns reads a file whose lines end in CR alone.
type bareReturns struct{ io.Reader }

func (r bareReturns) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
