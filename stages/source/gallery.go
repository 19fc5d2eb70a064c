package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"pathfinder/internal/picture"
	"pathfinder/stages/source/files"
	"pathfinder/stages/source/layout"
)

// gallery reads a source's images, each file once, and remembers what it found.
type gallery struct {
	*Stage
	shelves sync.Map // of a data file's folder to a func() (*files.Shelf, error)
	images  sync.Map // of a request to a func() sighting
	missing atomic.Int64
}

// request is a path as a data file gives it.
type request struct {
	Dir     string `json:"dir,omitempty"`     // the data file's
	Folders string `json:"folders,omitempty"` // its layout's, a line each
	Path    string `json:"path"`
}

// sighting is what a request led to.
type sighting struct {
	request
	Found string `json:"found"` // the file's identity, or why there is none

	name string // in the library
	err  error
}

func (s *Stage) newGallery() *gallery { return &gallery{Stage: s} }

func (g *gallery) close() {
	for _, open := range g.shelves.Range {
		if shelf, err := open.(func() (*files.Shelf, error))(); err == nil {
			_ = shelf.Close() // they were only read
		}
	}
}

// fill gives a row its images' names, or rejects it. An error stops the run.
func (g *gallery) fill(ctx context.Context, f dataFile, e *entry) error {
	for i, p := range e.pictures {
		name, err := g.load(ctx, f, p)
		_, refused := errors.AsType[files.Refusal](err)
		missing := errors.Is(err, files.ErrMissing)
		if missing {
			g.missing.Add(1)
		}
		switch {
		case err == nil:
			e.Images[i] = name
		case missing && g.previewing:
			e.Images[i] = label(p, i)
		case refused || errors.Is(err, picture.ErrBad):
			e.reject(fmt.Errorf("image %s: %w", label(p, i), err))
			return nil
		default:
			return err
		}
	}
	return nil
}

// label names an image in a message, by no folder above the data's. A report keeps only its last name.
func label(p layout.Image, position int) string {
	const longest = 200
	if p.Path == "" {
		return fmt.Sprint(position + 1)
	}
	if path.IsAbs(p.Path) || strings.Contains(p.Path, ":") {
		p.Path = path.Base(p.Path)
	}
	return strings.ToValidUTF8(p.Path[max(len(p.Path)-longest, 0):], "")
}

func (g *gallery) load(ctx context.Context, f dataFile, p layout.Image) (string, error) {
	if p.Path == "" {
		return g.add(p.Bytes)
	}
	r := request{Folders: strings.Join(f.Folders, "\n"), Path: strings.Clone(p.Path)}
	if g.catalog.imageRoot == nil {
		r.Dir = path.Dir(f.Name)
	}
	once, _ := g.images.LoadOrStore(r, sync.OnceValue(func() sighting {
		seen, entry := g.look(ctx, r)
		if seen.err == nil && seen.name == "" {
			var data []byte
			if data, seen.err = entry.Read(ctx); seen.err == nil {
				seen.name, seen.err = g.add(data)
			}
		}
		return seen
	}))
	seen := once.(func() sighting)()
	return seen.name, seen.err
}

// add stores nothing outside a run.
func (g *gallery) add(data []byte) (string, error) {
	if g.previewing || g.env.Store == "" {
		return picture.NameFor(data)
	}
	return g.env.Images().Add(data)
}

// look finds and identifies a file without decoding it. The rows of a stage's own
// folder name images that the store has.
func (g *gallery) look(ctx context.Context, r request) (seen sighting, entry files.Entry) {
	seen.request = r
	if picture.IsName(r.Path) && g.env.Store != "" {
		if _, _, err := g.env.Images().Size(r.Path); err == nil {
			seen.name, seen.Found = r.Path, "stored"
			return seen, entry
		}
	}
	shelf, err := g.shelf(r.Dir)
	if err == nil {
		entry, err = shelf.Find(ctx, r.Path, strings.FieldsFunc(r.Folders, func(c rune) bool { return c == '\n' }))
	}
	if err == nil && entry.Size > picture.MaxBytes {
		err = files.Refuse("its file is over the limit of %d MiB", picture.MaxBytes>>20)
	}
	if err == nil {
		seen.Found, err = entry.Identify()
	}
	if seen.err = err; err != nil {
		seen.Found = err.Error()
	}
	return seen, entry
}

func (g *gallery) shelf(dir string) (*files.Shelf, error) {
	once, _ := g.shelves.LoadOrStore(dir, sync.OnceValues(func() (*files.Shelf, error) {
		if g.catalog.imageRoot == nil {
			return g.catalog.Beside(dir)
		}
		shelf, err := g.catalog.imageRoot.Shelf()
		if err != nil {
			return nil, fmt.Errorf("image_root %s: %w", g.ImageRoot, err)
		}
		return shelf, nil
	}))
	return once.(func() (*files.Shelf, error))()
}

func (g *gallery) hint() string {
	if g.missing.Load() == 0 {
		return ""
	}
	return ". Set image_root to where the images are, or images = false to read the text alone"
}

// Consulted implements [stage.Consulter]. Images on the Hub are left out: their
// commit is in the key.
func (s *Stage) Consulted() ([]byte, error) {
	if cmp.Or(s.catalog.imageRoot, &s.catalog.Location).Hub != nil {
		return nil, nil
	}
	var all []sighting
	for _, once := range s.images.images.Range {
		all = append(all, once.(func() sighting)())
	}
	if all == nil {
		return nil, nil
	}
	slices.SortFunc(all, func(a, b sighting) int {
		return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Folders, b.Folders))
	})
	return json.Marshal(all)
}

// StillSo implements [stage.Consulter].
func (s *Stage) StillSo(ctx context.Context, consulted []byte) bool {
	var all []sighting
	g := s.newGallery()
	defer g.close()
	return json.Unmarshal(consulted, &all) == nil && !slices.ContainsFunc(all, func(then sighting) bool {
		now, _ := g.look(ctx, then.request)
		return now.Found != then.Found || ctx.Err() != nil
	})
}
