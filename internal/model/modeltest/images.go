package modeltest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pathfinder/internal/encoder"
	"pathfinder/internal/features"
	"pathfinder/internal/model"
	"pathfinder/internal/picture"
	"pathfinder/internal/processor"
	"pathfinder/internal/tokenizer"
)

// Seeing names a model of each architecture that takes images.
var Seeing = []string{"qwen2_5_vl", "smolvlm"}

// PixelStride says which of a processor's pixel values the oracle reports.
const PixelStride = 101

// Asked is a question and its prompt.
type Asked struct {
	Question string
	Images   []string // files that ImageFile finds
	Text     string
	IDs      []int32      `json:"prompt"`
	Prompt   model.Prompt `json:"-"`
}

// ImageFile returns the path of one of the fixtures' images.
func ImageFile(t testing.TB, name string) string { return filepath.Join(testdata(t), "images", name) }

// Stored adds some of the fixtures' images to a store, and returns their names there.
func Stored(t testing.TB, store string, files ...string) (names []string) {
	for _, file := range files {
		name, err := picture.In(store).AddFile(ImageFile(t, file))
		Must(t, err)
		names = append(names, name)
	}
	return names
}

func lay(t testing.TB, p *processor.Processor, store, name string) processor.Layout {
	width, height, err := picture.In(store).Size(name)
	Must(t, err)
	layout, err := p.Lay(width, height)
	Must(t, err)
	return layout
}

func (a *Asked) show(t testing.TB, dir string) { a.Prompt = a.Shown(t, dir, processor.Settings{}) }

// Shown returns the oracle's ids as a prompt, for the model in dir.
func (a *Asked) Shown(t testing.TB, dir string, s processor.Settings) model.Prompt {
	prompt := model.Prompt{Tokens: slices.Clone(a.IDs)}
	if len(a.Images) == 0 {
		return prompt
	}
	p, err := processor.Load(dir, s)
	Must(t, err)
	tok, err := tokenizer.Load(dir)
	Must(t, err)
	placeholder, err := tok.Special(p.Placeholder())
	Must(t, err)
	for i, id := range a.IDs {
		if id == placeholder {
			prompt.Tokens[i] = model.ImageToken
		}
	}
	store := t.TempDir()
	for _, name := range Stored(t, store, a.Images...) {
		layout := lay(t, p, store, name)
		prompt.Images = append(prompt.Images, model.Image{Name: name, Tokens: layout.Tokens, Columns: layout.Columns})
	}
	return prompt
}

// Eyes returns eyes for the model in dir, with all the fixtures' images in a new store.
func Eyes(t testing.TB, m *model.Model, dir string, s processor.Settings) *features.Eyes {
	p, err := processor.Load(dir, s)
	Must(t, err)
	eyes := features.New(features.Settings{
		Dir: dir, Config: m.Config, Processor: p, Backend: m.Backend, Precision: m.Precision, Store: t.TempDir(), CacheBytes: 1e9, Logf: t.Logf,
	})
	t.Cleanup(eyes.Free)
	files, err := os.ReadDir(ImageFile(t, ""))
	Must(t, err)
	for _, file := range files {
		eyes.Expect(lay(t, p, eyes.Store, Stored(t, eyes.Store, file.Name())[0]))
	}
	return eyes
}

// Pixels returns what the oracle reports of the pixel values for some files.
func Pixels(t testing.TB, p *processor.Processor, paths []string) (some []float32) {
	var all []float32
	library := picture.In(t.TempDir())
	for _, path := range paths {
		name, err := library.AddFile(path)
		Must(t, err)
		pieces, err := p.Cut(library, name)
		Must(t, err)
		for _, piece := range pieces {
			all = append(all, inOraclesOrder(p.Tower, piece)...)
		}
	}
	for i := 0; i < len(all); i += PixelStride {
		some = append(some, all[i])
	}
	return some
}

// inOraclesOrder puts SmolVLM's patches back together, since its processor gives whole tiles.
func inOraclesOrder(c encoder.TowerConfig, piece encoder.Image) []float32 {
	if c.Side == 0 {
		return piece.Patches
	}
	tile := make([]float32, len(piece.Patches))
	for i := range tile {
		channel, y, x := i/(c.Side*c.Side), i/c.Side%c.Side, i%c.Side
		patch := y/c.Patch*piece.Cols + x/c.Patch
		tile[i] = piece.Patches[patch*c.PatchLen()+(channel*c.Patch+y%c.Patch)*c.Patch+x%c.Patch]
	}
	return tile
}
