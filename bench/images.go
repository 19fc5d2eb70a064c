package main

import (
	"bytes"
	"context"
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
	"pathfinder/internal/train"
	"pathfinder/kernels"
)

// The size of a usual image in VQA-RAD.
const imageWidth, imageHeight = 800, 950

// drawImages gives w an image for each question of each step, in a store, so that no cache can help.
func (w *work) drawImages(store string) (err error) {
	count := w.Prompts
	if w.Kind == "grpo" {
		count *= w.Steps + 1
	}
	w.store, w.Images = store, make([]string, count)
	for n := range w.Images {
		var file bytes.Buffer
		if img := radiograph(kernels.Stream(n)); w.Format == "PNG" {
			err = png.Encode(&file, img)
		} else {
			colour := image.NewRGBA(img.Rect) // as VQA-RAD's are
			draw.Draw(colour, img.Rect, img, image.Point{}, draw.Src)
			err = jpeg.Encode(&file, colour, &jpeg.Options{Quality: 90})
		}
		if err != nil {
			return err
		}
		name, err := picture.In(store).Add(file.Bytes())
		if err != nil {
			return err
		}
		w.Images[n] = filepath.Join(store, picture.Folder, name)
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

// preprocess times the way from stored files to patches.
func preprocess(ctx context.Context, w work) (t timing, err error) {
	dir, err := w.folder(ctx)
	if err != nil {
		return t, err
	}
	p, err := processor.Load(dir, processor.Settings{})
	if err != nil {
		return t, err
	}
	t.Setup = "all cores"
	for step := range w.Steps + 1 {
		start := time.Now()
		counts, err := iter.MapErr(w.Images, func(path *string) (values int, _ error) {
			pieces, err := p.Cut(picture.In(w.store), filepath.Base(*path))
			for _, piece := range pieces {
				values += len(piece.Patches)
			}
			processor.Release(pieces)
			return values, err
		})
		if err != nil {
			return t, err
		}
		if step > 0 {
			t.Seconds, t.Tokens = append(t.Seconds, time.Since(start).Seconds()), 0
			for _, n := range counts {
				t.Tokens += n
			}
		}
	}
	return t, nil
}

// illustrate gives m eyes, and returns a question for each of w's images: one of
// questions, with the image in place of its first tokens.
func (w work) illustrate(ctx context.Context, m *model.Model, questions []train.Question) (all []train.Question, free func(), _ error) {
	dir, err := w.folder(ctx)
	if err != nil {
		return nil, nil, err
	}
	p, err := processor.Load(dir, processor.Settings{})
	if err != nil {
		return nil, nil, err
	}
	layout, err := p.Lay(imageWidth, imageHeight)
	if err != nil {
		return nil, nil, err
	}
	eyes := features.New(features.Settings{
		Dir: dir, Config: m.Config, Processor: p, Backend: m.Backend, Precision: m.Precision, Store: w.store, CacheBytes: 1e9, Logf: log.Printf,
	})
	eyes.Expect(layout)
	m.Eyes = eyes
	for n, path := range w.Images {
		q := questions[n%len(questions)]
		q.Seed, q.Prompt = uint64(n), model.Prompt{
			Tokens: append(slices.Repeat([]int32{model.ImageToken}, layout.Tokens), q.Prompt.Tokens[layout.Tokens:]...),
			Images: []model.Image{{Name: filepath.Base(path), Tokens: layout.Tokens, Columns: layout.Columns}},
		}
		all = append(all, q)
	}
	return all, eyes.Free, nil
}
