package source

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/internal/table"
	"pathfinder/stages/source/files"
	"pathfinder/stages/source/layout"
)

// Holdout splits rows in two by a column, so that all with one value fall on one side.
type Holdout struct {
	By       string  `pf:"by" doc:"A column of the file, or id or images."`
	Fraction float64 `pf:"fraction,required" above:"0" below:"1" doc:"About the share of that column's values that is held out."`
	Keep     string  `pf:"keep,required" enum:"rest,held" doc:"The side that this source reads."`
	Seed     int     `pf:"seed" doc:"Chooses the values that are held out."`
}

// SetDefaults implements [stage.Defaulter].
func (h *Holdout) SetDefaults() { h.By = "id" }

// reason is why the selection passes over a sound row.
type reason uint8

const (
	none reason = iota
	otherSplit
	whereFalse
	otherSide
	notSampled
	reasons
)

func (r reason) String() string {
	return [reasons]string{"", "in another split", "where is false", "on the other side of the holdout", "not in the sample"}[r]
}

// itemFields are what a condition may ask of a row as we read it.
var itemFields = map[string]func(*layout.Item) any{
	"id":          func(i *layout.Item) any { return i.ID },
	"source":      func(i *layout.Item) any { return i.Source },
	"kind":        func(i *layout.Item) any { return string(i.Kind) },
	"question":    func(i *layout.Item) any { return i.Question },
	"answer":      func(i *layout.Item) any { return i.Answer },
	"description": func(i *layout.Item) any { return i.Description },
	"reasoning":   func(i *layout.Item) any { return i.Reasoning },
	"images": func(i *layout.Item) any {
		names := []any{}
		for _, name := range i.Images {
			names = append(names, name)
		}
		return names
	},
	"options": func(i *layout.Item) any {
		options := []any{}
		for _, o := range i.Options {
			options = append(options, dataset.Object{{Name: "label", Value: o.Label}, {Name: "text", Value: o.Text}})
		}
		return options
	},
}

func (s *Stage) splitsByColumn() bool { return s.Split != "" && !s.catalog.splitDone }

// selects applies split, where and holdout. Its error is a reason to reject the row.
func (s *Stage) selects(m *layout.Mapper, rec table.Record, item *layout.Item) (reason, error) {
	column := func(name string) any {
		v, _ := m.Value(rec, name)
		return v
	}
	if s.splitsByColumn() && !files.SameSplit(plainText(column("split")), s.Split) {
		return otherSplit, nil
	}
	if s.Where != nil {
		values := make([]any, len(s.Where.Fields))
		for i, f := range s.Where.Fields {
			if f.Of == "item" {
				values[i] = itemFields[f.Name](item)
			} else {
				values[i] = column(f.Name)
			}
		}
		if holds, err := s.Where.Holds(values); err != nil {
			return none, fmt.Errorf("where: %w", err)
		} else if !holds {
			return whereFalse, nil
		}
	}
	if h := s.Holdout; h != nil {
		value := h.valueOf(column, item)
		if value == "" {
			return none, fmt.Errorf("it has no %s, by which rows are held out", h.By)
		}
		if held := draw("holdout", h.Seed, value) <= shareOfAll(h.Fraction); held != (h.Keep == "held") {
			return otherSide, nil
		}
	}
	return none, nil
}

func (h *Holdout) valueOf(column func(string) any, item *layout.Item) string {
	switch h.By {
	case "id":
		return item.ID
	case "image", "images":
		return strings.Join(item.Images, "\n")
	}
	return plainText(column(h.By))
}

// plainText is the same for a value whatever its file's format. A column of whole
// numbers with gaps comes from pandas as 7.0.
func plainText(v any) string {
	text, isText := v.(string)
	if !isText && v != nil {
		text = string(dataset.AppendJSON(nil, v))
	}
	return strings.TrimSuffix(strings.TrimSpace(text), ".0")
}

// draw is a random number that only its arguments decide.
func draw(purpose string, seed int, value string) uint64 {
	return dataset.Hash(struct {
		Purpose, Value string
		Seed           int
	}{purpose, value, seed}).Uint64()
}

func shareOfAll(share float64) uint64 { return uint64(math.Ldexp(share, 64)) }

// rank orders rows for a sample. A row's own does not change as its file grows.
func (s *Stage) rank(id string) uint64 { return draw("sample", s.Seed, id) }

// sampleCutoff returns the highest rank in the sample. For a number of rows, that
// takes a reading of all the text.
func (s *Stage) sampleCutoff(ctx context.Context) (uint64, error) {
	if s.Sample < 1 {
		return shareOfAll(s.Sample), nil
	}
	size := int(min(s.Sample, math.MaxInt32))
	var ranks []uint64
	lowest := func() {
		slices.Sort(ranks)
		ranks = slices.Compact(ranks)
		ranks = ranks[:min(size, len(ranks))]
	}
	err := s.eachEntry(ctx, math.MaxUint64, func(_ dataFile, entries []entry) {
		for i := range entries {
			if entries[i].drop == nil {
				ranks = append(ranks, s.rank(entries[i].ID))
			}
		}
		if len(ranks) > 2*size {
			lowest()
		}
	})
	if lowest(); len(ranks) < size {
		return math.MaxUint64, err
	}
	return ranks[size-1], err
}

// checkColumns finds a misspelt column before any row goes on: row.typo != "x" is
// true of them all.
func (s *Stage) checkColumns(ctx context.Context) (err error) {
	need := func(setting, column string) {
		if err == nil {
			err = s.checkColumn(ctx, setting, column)
		}
	}
	if s.splitsByColumn() {
		need("split", "split")
	}
	if s.Where != nil {
		for _, f := range s.Where.Fields {
			if f.Of == "row" {
				need("where", f.Name)
			}
		}
	}
	if h := s.Holdout; h != nil && !slices.Contains([]string{"id", "image", "images"}, h.By) {
		need("holdout", h.By)
	}
	return err
}

func (s *Stage) checkColumn(ctx context.Context, setting, column string) error {
	var columns []string
	for _, name := range s.catalog.names {
		f, err := s.fit(ctx, name)
		if err != nil {
			return err
		}
		if found, err := f.Has(f.scan, column); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		} else if found {
			return nil
		}
		columns = f.Names
	}
	return fmt.Errorf("%s needs the column %q, and %s has only %s", setting, column, s.Path, strings.Join(columns, ", "))
}
