package config

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
)

// A file that was named by mistake, such as a data set, is refused quickly and briefly.
const (
	mostBytes        = 1 << 20
	mostNesting      = 1000 // the parser recurses
	mostSyntaxErrors = 5
)

// parse returns nil if the file cannot be read or its syntax is wrong.
func (l *loader) parse(path string) hcl.Body {
	text, err := readStart(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		l.errorf(nil, "Unreadable file", "%s: %v. Give the path of an HCL file.", path, failed.Err)
		return nil
	}
	return l.parseText(path, text)
}

func readStart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, mostBytes+1))
}

func (l *loader) parseText(path string, text []byte) hcl.Body {
	switch {
	case len(text) > mostBytes:
		l.errorf(nil, "File too large", "%s has more than %d MiB, so it is no pipeline or var file.", path, mostBytes>>20)
		return nil
	case bytes.Contains(text, []byte{0}): // as UTF-16 and most binary files do
		l.errorf(nil, "Not UTF-8 text", "If %s is a pipeline or a var file, save it as UTF-8.", path)
		return nil
	case nesting(text) > mostNesting:
		l.errorf(nil, "Nested too deeply", "%s has more than %d brackets open at once. Close them.", path, mostNesting)
		return nil
	}
	parse := l.parser.ParseHCL
	if filepath.Ext(path) == ".json" {
		parse = l.parser.ParseJSON
	}
	file, diags := parse(text, path)
	if l.report(diags[:min(len(diags), mostSyntaxErrors)]...) {
		return nil
	}
	return file.Body
}

// nesting counts brackets in strings and comments too, which the limit leaves room for.
func nesting(text []byte) (deepest int) {
	depth := 0
	for _, c := range text {
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(0, depth-1)
		}
		deepest = max(deepest, depth)
	}
	return deepest
}
