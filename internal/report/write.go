package report

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stored"
)

// FileName is the report's name among the results.
const FileName = "report.html"

// Path is where the report lies by default, as relative as the results' folder was.
func (r *Reader) Path() string { return r.path }

// Write writes the report to a file, unless that file already shows these results.
func (r *Reader) Write(ctx context.Context, path string) error {
	stages, err := r.Stages()
	if err != nil {
		return err
	}
	page := r.Page()
	page.version, page.Items = r.version(stages), map[string][]Item{}
	if holds(path, page.version) {
		return nil
	}
	overview, err := r.Overview(ctx, stages)
	if err != nil {
		return err
	}
	page.Overview = &overview
	featured, err := r.Featured(ctx, stages)
	if err != nil {
		return err
	}
	for _, s := range featured {
		if page.Items[s.Address], err = r.excerpt(ctx, s, len(featured)); err != nil {
			return err
		}
	}
	html, err := page.HTML()
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := cmp.Or(stored.Writable(dir, "give pf report another --file"), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	return renameio.WriteFile(path, html, 0o666)
}

// version names all that the report depends on, this program included.
func (r *Reader) version(stages []*Stage) string {
	program, _ := os.Executable()
	states, _ := json.Marshal(stages) // plain data
	parts := []string{r.file, string(states), stamp(program), stamp(r.AnswersFile())}
	for _, s := range stages {
		parts = append(parts, stamp(s.log))
		for _, f := range s.manifest.Files {
			parts = append(parts, f.Hash)
		}
	}
	return dataset.Hash(parts).String()
}

func holds(path, version string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 128))
	return bytes.Contains(head, []byte(version))
}
