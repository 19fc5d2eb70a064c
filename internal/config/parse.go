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

// A file that was named by mistake, such as a data set, is refused briefly.
const mostSyntaxErrors = 5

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
	if bytes.Contains(text, []byte{0}) { // as UTF-16 and most binary files do
		l.errorf(nil, "Not UTF-8 text", "If %s is a pipeline or a var file, save it as UTF-8.", path)
		return nil
	}
	if l.report(checkLimits(path, text)...) {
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
