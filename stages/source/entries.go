package source

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/internal/table"
	"pathfinder/stages/source/layout"
)

// entries does all that a row needs which does not depend on the rows before it.
func (s *Stage) entries(f dataFile, records []table.Record) []entry {
	var (
		entries = make([]entry, len(records))
		mapper  = f.Mapper()
		hasher  dataset.Hasher
		stem    = table.Stem(f.Name)
		source  = cmp.Or(s.catalog.label, f.Set, stem)
	)
	for i, rec := range records {
		row, err := mapper.Row(rec)
		e := &entries[i]
		e.Item, e.Added, e.line = row.Item, row.Added, rec.Line
		if errors.Is(err, layout.ErrUnsettled) {
			e.fatal = err
			continue
		}
		if e.Added != nil && slices.Contains(f.Kept, "model") {
			e.Model = cmp.Or(e.Model, stem)
		}
		e.Images = s.references(f, row.Pictures)
		e.identify(&hasher)
		e.slot = slotOf(&e.Row)
		e.Source, e.License = cmp.Or(s.Name, e.Source, source), cmp.Or(s.License, row.License, f.License)
		if rec.Problem == nil {
			var selectErr error
			e.passed, selectErr = s.selects(mapper, rec, &e.Item)
			err = cmp.Or(err, selectErr)
		}
		switch {
		case e.passed != none:
		case err != nil:
			e.ID = row.ID
			e.reject(err)
		case s.Images:
			e.pictures = row.Pictures
		default:
			e.Images = nil
		}
	}
	return entries
}

// references stand for a row's images until they are read, and in its hash. So ids
// and samples are the same whether or not the images are at hand.
func (s *Stage) references(f dataFile, pictures []layout.Image) (names []string) {
	for _, p := range pictures {
		switch {
		case p.Path == "":
			sum := sha256.Sum256(p.Bytes)
			names = append(names, hex.EncodeToString(sum[:]))
		case s.ImageRoot == "" && s.catalog.Hub == nil:
			names = append(names, path.Join(path.Dir(f.Name), p.Path))
		default:
			names = append(names, p.Path)
		}
	}
	return names
}

// identify hashes a row. An id that we make comes from its content, so it stays as
// the file is reordered.
func (r *Row) identify(h *dataset.Hasher) {
	if r.content, r.bytes = h.Sum(&r.Item, r.Added); r.ID != "" {
		return
	}
	item := r.Item
	if r.Added != nil && r.Model != "" { // two models' answers to one question have one id
		item.Meta = nil
	}
	named := dataset.Hash(item)
	r.ID = hex.EncodeToString(named[:8])
}

// detach copies a row's text out of its chunk, of which it may be the only row kept.
func (r *Row) detach() {
	for _, text := range []*string{&r.ID, &r.Source, (*string)(&r.Kind), &r.Question, &r.Answer, &r.Description, &r.Reasoning, &r.License} {
		*text = strings.Clone(*text)
	}
	r.Options = slices.Clone(r.Options)
	for i, o := range r.Options {
		r.Options[i].Label, r.Options[i].Text = strings.Clone(o.Label), strings.Clone(o.Text)
	}
}
