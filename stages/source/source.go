// Package source reads questions from files into the pipeline's own columns.
package source

import (
	"errors"
	"math"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/internal/share"
	"pathfinder/internal/stage"
	"pathfinder/internal/table"
	"pathfinder/stages/source/files"
	"pathfinder/stages/source/layout"
)

// Kind is the source block.
var Kind = stage.ReaderKind(stage.Spec{
	Name:    "source",
	Doc:     "Reads questions and their images from files, the Hub or a pushed data set.",
	Version: 6,
}, func() stage.Reader[Row] { return New("") })

// Stage is a source's settings.
type Stage struct {
	Path     stage.Path `pf:"path,required" doc:"A file, a glob, a folder, hf://datasets/org/name or the URL of a pushed data set."`
	Config   []string   `pf:"config" doc:"One or more of a data set's configs."`
	Split    string     `pf:"split" doc:"One of a data set's splits, or the value of a file's split column."`
	Revision string     `pf:"revision,nokey" doc:"A branch, tag or commit on the Hub."`
	Sheet    string     `pf:"sheet" doc:"The sheet of a workbook, if several hold rows."`
	Encoding string     `pf:"encoding" doc:"The encoding of text that is not UTF-8, such as windows-1252."`

	Layout  string          `pf:"layout" doc:"The name of a known layout, or auto to pick one by the columns."`
	Columns *layout.Columns `pf:"columns" doc:"Which columns hold what, in a file of no known layout."`
	Name    string          `pf:"name" doc:"What the source column says, by which eval groups its scores."`
	License string          `pf:"license" doc:"What the license column says. By default the file's own column, or what the layout's authors state."`

	Images    bool       `pf:"images" doc:"Whether images are read, or only the text."`
	ImageRoot stage.Path `pf:"image_root" doc:"The folder or zip archives that hold the images. By default the data file's folder."`

	Where   *stage.Condition `pf:"where" over:"row,item" doc:"Keeps the rows for which an expression is true."`
	Holdout *Holdout         `pf:"holdout" doc:"Keeps one side of a split by the hash of a column."`
	Sample  float64          `pf:"sample" above:"0" doc:"Keeps this many rows or, below 1, about this share of them. By default, all."`
	Seed    int              `pf:"seed" doc:"Chooses the sample."`

	env        stage.Env // zero outside a run
	catalog    *catalog
	images     *gallery // of the last reading
	previewing bool
}

// New returns a source with the default settings.
func New(path string) *Stage {
	return &Stage{Path: stage.Path(path), Layout: layout.Auto, Images: true}
}

// Row is what a source makes.
type Row struct {
	layout.Item
	License string `json:"license"`
	*layout.Added

	content dataset.Fingerprint // as its file has it
	bytes   int
}

// Weight implements [dataset.Weighed].
func (r *Row) Weight() (dataset.Fingerprint, int) { return r.content, r.bytes }

// Check implements [stage.Checker].
func (s *Stage) Check() error {
	var errs []error
	invalid := func(when bool, setting, format string, args ...any) {
		if when {
			errs = append(errs, stage.Invalid(setting, format, args...))
		}
	}
	path, root := string(s.Path), string(s.ImageRoot)
	invalid(isURL(path) && !files.IsHub(path) && !share.IsURL(path), "path",
		"A source reads local files, hf://datasets/org/name, and what pf push has written to s3://. Download %s first.", path)
	invalid(isURL(root) && !files.IsHub(root), "image_root", "Images are in a local folder or archive, or under hf://datasets/org/name.")
	invalid(s.Revision != "" && !files.IsHub(path), "revision", "Only a data set on the Hub has revisions.")
	invalid(s.Revision != "" && files.Revision(path) != "", "revision", "The path names a revision already.")
	invalid(s.Encoding != "" && table.CheckEncoding(s.Encoding) != nil, "encoding",
		"There is no encoding %q. It has a name such as windows-1252, utf-16le or gbk.", s.Encoding)
	invalid(!slices.Contains(layout.Names(), s.Layout), "layout",
		"There is no layout %q. Choose one of %s.", s.Layout, strings.Join(layout.Names(), ", "))
	invalid(s.Layout != layout.Auto && s.Columns != nil, "columns", "Give either layout or columns, not both.")
	invalid(s.Sample > 1 && s.Sample != math.Trunc(s.Sample), "sample", "A sample is a whole number of rows, or a share below 1.")
	if s.Where != nil {
		for _, f := range s.Where.Fields {
			invalid(f.Of == "item" && itemFields[f.Name] == nil, "where",
				"An item has no %s. A column of the file is row.%[1]s.", f.Name)
		}
	}
	return errors.Join(errs...)
}

func isURL(path string) bool { return strings.Contains(path, "://") }
