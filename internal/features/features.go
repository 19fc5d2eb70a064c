// Package features turns stored images into the rows that a decoder reads in their
// place. The tower is frozen, so an image's rows are computed once and kept in the
// store, for every sample, epoch and stage that shows it to the same tower.
package features

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/sourcegraph/conc/iter"

	"pathfinder/internal/encoder"
	"pathfinder/internal/model"
	"pathfinder/internal/picture"
	"pathfinder/internal/processor"
	"pathfinder/internal/safetensors"
	"pathfinder/kernels"
)

// format is in every key. Raise it when the same tower and image give other bytes.
const format = "features 1"

// Settings say whose eyes these are, and where they keep what they see.
type Settings struct {
	Dir        string // the model's folder
	Config     model.Config
	Processor  *processor.Processor
	Backend    kernels.Backend
	Precision  kernels.DType
	Store      string
	CacheBytes int64
	Logf       func(format string, args ...any)
}

// Eyes implements [model.Eyes]. The tower is loaded only if the cache lacks an image.
type Eyes struct {
	Settings
	cache    cache
	identity string // all that decides features but the image, once it is known
	warned   bool

	planning sync.Mutex // prompts are made side by side
	tower    *encoder.Tower
	patches  int // the most in a piece that the tower is planned for
	loaded   bool
}

// New returns eyes that take no memory until they Expect an image.
func New(s Settings) *Eyes {
	return &Eyes{Settings: s, cache: cache{dir: filepath.Join(s.Store, Folder), limit: s.CacheBytes}}
}

// Expect plans the tower for an image. It comes before Bytes and Features.
func (e *Eyes) Expect(l processor.Layout) {
	e.planning.Lock()
	defer e.planning.Unlock()
	if l.Patches > e.patches {
		e.Free()
		e.tower, e.patches = encoder.NewTower(e.Backend, e.Processor.Tower, e.Precision, l.Patches), l.Patches
	}
}

// Bytes implements [model.Eyes].
func (e *Eyes) Bytes() int {
	if e.tower == nil {
		return 0
	}
	return e.tower.Bytes()
}

// Free releases the tower, until it is next needed.
func (e *Eyes) Free() {
	if e.tower != nil {
		e.tower.Free()
	}
	e.loaded = false
}

// Features implements [model.Eyes].
func (e *Eyes) Features(ctx context.Context, images []model.Image) ([][]byte, error) {
	if err := e.identify(); err != nil {
		return nil, err
	}
	found := map[string][]byte{}
	var missing []string
	for _, image := range images {
		if _, met := found[image.Name]; met {
			continue
		}
		found[image.Name] = e.cache.get(e.key(image.Name), image.Tokens*e.Config.Hidden*e.Precision.Size())
		if found[image.Name] == nil {
			missing = append(missing, image.Name)
		}
	}
	for names := range slices.Chunk(missing, runtime.GOMAXPROCS(0)) { // no more pixels are held than cores can decode
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := e.compute(names, found); err != nil {
			return nil, err
		}
	}
	all := make([][]byte, len(images))
	for i, image := range images {
		all[i] = found[image.Name]
	}
	return all, nil
}

func (e *Eyes) key(name string) string { return hash(e.identity, name) }

// identify goes by the tower's tensors, so a model shares features with all that are trained from it.
func (e *Eyes) identify() error {
	if e.identity != "" {
		return nil
	}
	file, err := safetensors.Open(e.Dir)
	if err != nil {
		return err
	}
	defer file.Close()
	tensors := e.Config.Tower(file)
	hashes := iter.Map(slices.Sorted(maps.Keys(tensors)), func(name *string) string {
		t := tensors[*name]
		return fmt.Sprint(*name, t.DType, t.Shape, sha256.Sum256(t.Data))
	})
	// Devices round differently, and a result must not depend on which one filled the cache.
	e.identity = hash(append(hashes, format, e.Processor.Key(), e.Precision.String(), e.Backend.Device().Name)...)
	return nil
}

func (e *Eyes) compute(names []string, found map[string][]byte) error {
	if !e.loaded {
		if err := e.tower.Load(e.Dir); err != nil {
			return err
		}
		e.loaded = true
	}
	pieces, err := iter.MapErr(names, func(name *string) ([]encoder.Image, error) { return e.Processor.Cut(picture.In(e.Store), *name) })
	if err != nil {
		return err
	}
	cut := slices.Concat(pieces...)
	defer processor.Release(cut)
	rows, err := e.tower.Encode(cut)
	if err != nil {
		return err
	}
	for i, name := range names {
		found[name], rows = bytes.Join(rows[:len(pieces[i])], nil), rows[len(pieces[i]):]
		if err := e.cache.put(e.key(name), found[name]); err != nil && !e.warned {
			e.warned = true
			e.Logf("image features cannot be kept, so they will be computed each time: %v", err)
		}
	}
	return nil
}
