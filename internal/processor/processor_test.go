package processor_test

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/picture"
	"pathfinder/internal/processor"
)

func load(t *testing.T, dir string, s processor.Settings) *processor.Processor {
	p, err := processor.Load(dir, s)
	modeltest.Must(t, err)
	return p
}

func TestPixelsMatchTransformers(t *testing.T) {
	check := func(dir string, s modeltest.Sample, settings processor.Settings) {
		var paths []string
		for _, name := range s.Images {
			paths = append(paths, modeltest.ImageFile(t, name))
		}
		if len(paths) > 0 {
			// A grey level is at least 0.007.
			modeltest.Near(t, dir, modeltest.Pixels(t, load(t, dir, settings), paths), s.Pixels, 1e-4)
		}
	}
	for _, family := range modeltest.Seeing {
		f := modeltest.Read(t, family)
		for _, s := range f.Samples {
			check(f.Dir, s, processor.Settings{})
		}
		check(f.Dir, f.Split, processor.Settings{Split: new(true)})
	}
}

func TestQwenSizesAnImageAsSmartResizeDoes(t *testing.T) {
	p := load(t, modeltest.Read(t, "qwen2_5_vl").Dir, processor.Settings{})
	for size, want := range map[[2]int][2]int{
		{70, 98}:     {2, 4},   // halves go to the even side
		{512, 512}:   {18, 18}, // just under the default limit
		{4000, 3000}: {21, 15},
		{1, 1}:       {2, 2},
		{200, 1}:     {29, 1},
	} {
		if l, err := p.Lay(size[0], size[1]); err != nil || l.Columns != want[0] || l.Tokens != want[0]*want[1] {
			t.Errorf("%v has %d tokens in %d columns, want %v: %v", size, l.Tokens, l.Columns, want, err)
		}
	}
	if _, err := p.Lay(1, 201); err == nil || !strings.Contains(err.Error(), "1×201") {
		t.Errorf("a sliver gave %v", err)
	}
}

func TestALayoutForetellsWhatIsCut(t *testing.T) {
	var all []*processor.Processor
	for _, family := range modeltest.Seeing {
		dir := modeltest.Read(t, family).Dir
		all = append(all, load(t, dir, processor.Settings{}), load(t, dir, processor.Settings{MaxPixels: 784, Split: new(true)}))
	}
	library := picture.In(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		p, side := all[rapid.IntRange(0, len(all)-1).Draw(t, "processor")], rapid.IntRange(1, 200)
		width, height := side.Draw(t, "width"), side.Draw(t, "height")
		layout, layErr := p.Lay(width, height)
		var file bytes.Buffer
		_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, width, height)))
		name, _ := library.Add(file.Bytes())
		pieces, err := p.Cut(library, name)
		tokens, patches := 0, 0
		for _, piece := range pieces {
			tokens, patches = tokens+p.Tower.Tokens(piece.Grid), max(patches, piece.Rows*piece.Cols)
		}
		if layErr != nil || err != nil || tokens == 0 || tokens != layout.Tokens || patches != layout.Patches || strings.Count(layout.Text, p.Placeholder()) != tokens {
			t.Fatalf("cut %d tokens and %d patches (%v), after %+v (%v)", tokens, patches, err, layout, layErr)
		}
	})
}

func copyOf(t *testing.T, family string) string {
	dir := t.TempDir()
	modeltest.Must(t, os.CopyFS(dir, os.DirFS(modeltest.Read(t, family).Dir)))
	return dir
}

func TestSavedSettingsHoldUntilOverruled(t *testing.T) {
	for _, family := range modeltest.Seeing {
		dir := copyOf(t, family)
		plain, trained := load(t, dir, processor.Settings{}), load(t, dir, processor.Settings{MaxPixels: 1e6, Split: new(true)})
		modeltest.Must(t, trained.Save(dir))
		later, overruled := load(t, dir, processor.Settings{}), load(t, dir, processor.Settings{MaxPixels: processor.DefaultMaxPixels, Split: new(false)})
		if plain.Key() == trained.Key() || later.Key() != trained.Key() || overruled.Key() != plain.Key() {
			t.Errorf("%s: got\n%.200s\n%.200s\nwant\n%.200s\n%.200s", family, later.Key(), overruled.Key(), trained.Key(), plain.Key())
		}
	}
}

func TestUnusableFilesAreRefusedByName(t *testing.T) {
	for _, c := range []struct{ family, file, old, replacement, want string }{
		{"qwen2_5_vl", "preprocessor_config.json", `"max_pixels": 12845056`, `"max_pixels": -1`, "must be positive"},
		{"qwen2_5_vl", "preprocessor_config.json", `0.26862954`, `0`, "image_std"},
		{"qwen2_5_vl", "preprocessor_config.json", `}`, ``, "unexpected end"},
		{"smolvlm", "processor_config.json", `"resample": 1`, `"resample": 2`, "resample 2"},
		{"smolvlm", "processor_config.json", `"do_resize": true`, `"do_resize": false`, "do_resize"},
		{"smolvlm", "processor_config.json", `: 64`, `: 32`, "tiles of 64"},
		{"smolvlm", "processor_config.json", `: 192`, `: 1000000`, "from 1 to 4096"},
		{"smolvlm", "processor_config.json", `"image_processor"`, `"other"`, "has no preprocessor_config.json"},
	} {
		dir := copyOf(t, c.family)
		data, err := os.ReadFile(filepath.Join(dir, c.file))
		modeltest.Must(t, err)
		modeltest.Must(t, os.WriteFile(filepath.Join(dir, c.file), []byte(strings.Replace(string(data), c.old, c.replacement, 1)), 0o644))
		if _, err := processor.Load(dir, processor.Settings{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gave %v, want %s", c.replacement, err, c.want)
		}
	}
}
