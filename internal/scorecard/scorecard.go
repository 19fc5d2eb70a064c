// Package scorecard is the content of an eval's summary.json, and the tables made from it.
package scorecard

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"pathfinder/internal/stored"
)

// File is the summary's name in an eval's folder.
const File = "summary.json"

// Format is the version of the summary that this code writes and reads.
const Format = 1

// Summary is all that an eval found. Every interval is a 95% one.
type Summary struct {
	Format      int          `json:"format"`
	Models      []string     `json:"models"`     // in the order of the input
	Benchmarks  []string     `json:"benchmarks"` // likewise
	Metrics     []Metric     `json:"metrics"`    // those that some row has, accuracy first
	Resamples   int          `json:"resamples"`
	Seed        int          `json:"seed"`
	Results     []Result     `json:"results"`
	Comparisons []Comparison `json:"comparisons"`
	Overlap     []Overlap    `json:"overlap"`
	Notes       []string     `json:"notes"` // what a reader of the figures must know, in sentences
}

// New returns an empty summary, whose lists are written as [] and not as null.
func New(resamples, seed int) Summary {
	return Summary{Format, []string{}, []string{}, []Metric{}, resamples, seed, []Result{}, []Comparison{}, []Overlap{}, []string{}}
}

// Metric describes a figure. Its name is that of its column, if it has one.
type Metric struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"` // names the variant, and the judge
	Percent bool   `json:"percent"` // it is a share, and is shown as a percentage
}

// Group is some of the rows. The zero Group is all of them.
type Group struct {
	Benchmark string `json:"benchmark"`       // empty for all benchmarks together
	By        string `json:"by,omitempty"`    // one of the splits below, or "meta." and a field
	Value     string `json:"value,omitempty"` // the part of that split
}

// The splits that need no asking for. One that would have a single part is left out.
const (
	ByKind    = "kind"    // "closed", "open" or "report"
	ByAnswer  = "answer"  // "right" or "wrong"; has only the counts of steps and branches, and no comparisons
	ByOverlap = "overlap" // "seen" or "unseen" in the training of any model, so that all are scored on the same rows
)

// Result is one model's scores on a group. The rows counted apart are also in Rows.
type Result struct {
	Model string `json:"model"`
	Group
	Rows       int                 `json:"rows"`
	Unreadable int                 `json:"unreadable"` // and so wrong
	CutOff     int                 `json:"cut_off"`    // stopped at max_tokens
	Failed     int                 `json:"failed"`     // the model's endpoint refused them
	Unjudged   int                 `json:"unjudged"`   // the judge gave no usable reply
	Metrics    map[string]Estimate `json:"metrics"`    // by name; one that no row of the group has is absent
}

// Estimate is a mean and its interval.
type Estimate struct {
	Mean   float64 `json:"mean"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	Rows   int     `json:"rows"`   // that have a value
	Method string  `json:"method"` // "wilson", "bootstrap", "normal", or "none" where one image or row gives no interval
}

// Comparison is Model less Baseline, paired row by row.
type Comparison struct {
	Model    string `json:"model"`
	Baseline string `json:"baseline"`
	Group
	Metric     string   `json:"metric"`
	Difference Estimate `json:"difference"`
	Test       string   `json:"test"` // "mcnemar" where each row is right or wrong, else the interval's method
	P          float64  `json:"p"`
	PHolm      float64  `json:"p_holm"` // corrected across benchmarks
	Wins       int      `json:"wins"`   // rows on which Model scores higher
	Losses     int      `json:"losses"`
}

// Overlap counts a benchmark's rows that a model was trained on. The counts are
// nil where the model's training is not known.
type Overlap struct {
	Model     string    `json:"model"`
	Benchmark string    `json:"benchmark"` // empty for all together
	Rows      int       `json:"rows"`
	Items     *int      `json:"items"`           // the same question, options and images
	Images    *int      `json:"images"`          // rows with an image that was trained on, under any question
	Unseen    *Estimate `json:"accuracy_unseen"` // without the Items; nil also if no row is left
}

// Read reads the summary in an eval's folder.
func Read(dir string) (*Summary, error) {
	path := filepath.Join(dir, File)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var s Summary
	if err := stored.DecodeJSON(data, Format, &s); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &s, nil
}

// Result finds a model's scores on a group.
func (s *Summary) Result(model string, group Group) (Result, bool) {
	i := slices.IndexFunc(s.Results, func(r Result) bool { return r.Model == model && r.Group == group })
	if i < 0 {
		return Result{}, false
	}
	return s.Results[i], true
}
