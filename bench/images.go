package main

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"log"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/sourcegraph/conc/iter"

	"pathfinder/internal/features"
	"pathfinder/internal/model"
	"pathfinder/internal/picture"
	"pathfinder/internal/processor"
	"pathfinder/internal/tokenizer"
	"pathfinder/kernels"
)

// The size of a usual image in VQA-RAD.
const imageWidth, imageHeight = 800, 950

// drawImages gives each row an image of its own, in a store.
func (j *job) drawImages() (err error) {
	for n := range j.Rows {
		var file bytes.Buffer
		if img := radiograph(kernels.Stream(n)); j.Format == "PNG" {
			err = png.Encode(&file, img)
		} else {
			colour := image.NewRGBA(img.Rect) // as VQA-RAD's are
			draw.Draw(colour, img.Rect, img, image.Point{}, draw.Src)
			err = jpeg.Encode(&file, colour, &jpeg.Options{Quality: 90})
		}
		if err != nil {
			return err
		}
		name, err := picture.In(j.dir).Add(file.Bytes())
		if err != nil {
			return err
		}
		j.Rows[n].Image = filepath.Join(j.dir, picture.Folder, name)
	}
	return nil
}

// radiograph is soft shapes under grain, which compresses about as one does.
func radiograph(noise kernels.Stream) *image.Gray {
	img := image.NewGray(image.Rect(0, 0, imageWidth, imageHeight))
	for i := range img.Pix {
		x, y := i%imageWidth, i/imageWidth
		img.SetGray(x, y, color.Gray{uint8(120 + 100*math.Sin(float64(x)/90)*math.Cos(float64(y)/40) + 12*float64(noise.Uniform(i)))})
	}
	return img
}

// cutImages times the way from stored files to patches.
func cutImages(j job) (t timing, err error) {
	p, _, err := j.layOutImages()
	if err != nil {
		return t, err
	}
	t.Device, t.Through, t.Sequences = "all cores", "the processor", len(j.Rows)
	for range j.Runs {
		start := time.Now()
		counts, err := iter.MapErr(j.Rows, func(r *row) (values int, _ error) {
			pieces, err := p.Cut(picture.In(j.dir), filepath.Base(r.Image))
			for _, piece := range pieces {
				values += len(piece.Patches)
			}
			processor.Release(pieces)
			return values, err
		})
		if err != nil {
			return t, err
		}
		t.Seconds, t.Tokens = append(t.Seconds, time.Since(start).Seconds()), 0
		for _, n := range counts {
			t.Tokens += n
		}
	}
	return t, nil
}

// illustrate gives m eyes, and each of j's prompts its image.
func (j job) illustrate(m *model.Model, prompts []model.Prompt) (free func(), _ error) {
	p, layout, err := j.layOutImages()
	if err != nil {
		return nil, err
	}
	words, err := tokenizer.Load(j.Model)
	if err != nil {
		return nil, err
	}
	placeholder, err := words.Special(p.Placeholder())
	if err != nil {
		return nil, err
	}
	for n, r := range j.Rows {
		prompts[n] = model.Prompt{Tokens: slices.Clone(r.Prompt), Images: []model.Image{{Name: filepath.Base(r.Image), Tokens: layout.Tokens, Columns: layout.Columns}}}
		for i, token := range r.Prompt {
			if token == placeholder {
				prompts[n].Tokens[i] = model.ImageToken
			}
		}
	}
	eyes := features.New(features.Settings{
		Dir: j.Model, Config: m.Config, Processor: p, Backend: m.Backend, Precision: m.Precision, Store: j.dir, CacheBytes: 1e9, Logf: log.Printf,
	})
	eyes.Expect(layout)
	m.Eyes = eyes
	return eyes.Free, nil
}
