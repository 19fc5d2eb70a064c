// Package pipelines holds the shipped pipelines, with all the files that they read.
package pipelines

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

//go:embed *.hcl *.py sample tiny
var files embed.FS

// Default is the pipeline to start with.
const Default = "full"

const (
	sets     = "sets.hcl"
	texts    = "sample/README.md sample/*.jsonl "
	pictures = "sample/README.md sample/vqa/*.jsonl sample/vqa/images/* "
)

// needs lists what each pipeline reads, besides its own file and its var file in tiny/.
var needs = map[string]string{
	Default:       texts,
	"vqa":         pictures,
	"paper":       texts + pictures + sets,
	"ablation":    texts + sets,
	"temperature": texts + sets,
	"evaluate":    texts + sets,
	"reports":     pictures + "ratescore.py tiny/reports.csv",
}

// Names lists the pipelines.
func Names() (names []string) {
	all, _ := fs.Glob(files, "*.hcl") // the pattern is well formed
	for _, file := range all {
		if file != sets {
			names = append(names, strings.TrimSuffix(file, ".hcl"))
		}
	}
	return names
}

// Write puts a pipeline in dir with all that it needs, and returns the files that
// it wrote and those that it left because they have been changed.
func Write(name, dir string) (written, changed []string, err error) {
	var wanted []string
	for _, pattern := range append([]string{name + ".hcl", "tiny/" + name + ".hcl"}, strings.Fields(needs[name])...) {
		matches, _ := fs.Glob(files, pattern) // the patterns are well formed
		wanted = append(wanted, matches...)
	}
	for _, file := range wanted {
		shipped, err := files.ReadFile(file)
		if err != nil {
			return written, changed, err
		}
		path := filepath.Join(dir, file)
		found, err := os.ReadFile(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), renameio.WriteFile(path, shipped, 0o666)); err != nil {
				return written, changed, err
			}
			written = append(written, path)
		case err != nil:
			return written, changed, fmt.Errorf("%s is in the way: %w", path, err)
		case !bytes.Equal(found, shipped) && !slices.Contains(changed, path):
			changed = append(changed, path)
		}
	}
	return written, changed, nil
}
