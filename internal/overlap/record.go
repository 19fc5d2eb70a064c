package overlap

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"pathfinder/internal/stored"
	"pathfinder/reasoning"
)

// File is the record's name in a model's folder.
const File = "training.fingerprints"

// format must rise with any change to how a fingerprint is made.
const format = 1

// record is all that a model and its ancestors were trained on.
type record struct {
	Format int           `json:"format"`
	Items  []fingerprint `json:"items"`
	Images []uint64      `json:"images"` // ascending
}

// Record notes in dir that its model is the one in parent, trained on items.
func Record(dir, parent string, items []reasoning.Item) error {
	r, err := read(parent)
	if err != nil {
		return err
	}
	if r == nil {
		r = &record{Format: format}
	}
	for _, item := range items {
		r.Items = append(r.Items, fingerprintOf(item))
		for _, name := range item.Images {
			r.Images = append(r.Images, hash(name))
		}
	}
	compare := func(a, b fingerprint) int {
		return cmp.Or(cmp.Compare(a.Fixed, b.Fixed), slices.Compare(a.Words, b.Words), slices.Compare(a.Options, b.Options))
	}
	slices.SortFunc(r.Items, compare)
	slices.Sort(r.Images)
	r.Items = slices.CompactFunc(r.Items, func(a, b fingerprint) bool { return compare(a, b) == 0 })
	r.Images = slices.Compact(r.Images)
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, File), data, 0o666)
}

// read returns nil for a model that has no record.
func read(dir string) (*record, error) {
	path := filepath.Join(dir, File)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var r record
	switch err := stored.DecodeJSON(data, format, &r); {
	case errors.Is(err, stored.ErrNewer):
		return nil, fmt.Errorf("%s: %w", path, err)
	case err != nil || slices.ContainsFunc(r.Items, fingerprint.damaged):
		return nil, fmt.Errorf("%s is damaged: restore it, or delete it to leave the model's training unknown", path)
	}
	return &r, nil
}

func (f fingerprint) damaged() bool { return len(f.Words) > 0 && slices.Max(f.Words) >= slots }
