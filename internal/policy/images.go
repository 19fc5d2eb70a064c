package policy

import (
	"errors"
	"fmt"

	"pathfinder/internal/features"
	"pathfinder/internal/model"
	"pathfinder/internal/picture"
	"pathfinder/internal/processor"
	"pathfinder/internal/stage"
	"pathfinder/internal/tokenizer"
	"pathfinder/reasoning"
)

// Sight holds the settings for a row's images.
type Sight struct {
	IgnoreImages bool    `pf:"ignore_images" doc:"Asks each question without its images. Otherwise an image stops the stage of a text-only model."`
	MaxPixels    *int    `pf:"max_pixels" min:"784" max:"16777216" doc:"Qwen2.5-VL: scales an image down to this area, which takes a token for each 28 × 28 pixels. By default as the model was trained, or else 262144."`
	Split        *bool   `pf:"do_image_splitting" doc:"SmolVLM: puts up to 16 tiles of detail before an image's one tile of 512 × 512 pixels and 64 tokens. By default as the model was trained, or else off."`
	CacheGB      float64 `pf:"feature_cache_gb,nokey" above:"0" max:"1000000" doc:"The most that image features may take in the store."`
}

// ErrTextOnly is the error for showing an image to a model with no vision tower.
var ErrTextOnly = errors.New("the model reads only text")

// openEyes readies a model that sees, and is to.
func (p *Policy) openEyes() (err error) {
	if !p.Config.Sees() || p.IgnoreImages {
		return nil
	}
	settings := processor.Settings{Split: p.Split}
	if p.MaxPixels != nil {
		settings.MaxPixels = *p.MaxPixels
	}
	if p.processor, err = processor.Load(p.files.Base, settings); err != nil {
		return err
	}
	if out := p.processor.Tower.Out; out != p.Config.Hidden {
		return fmt.Errorf("%s: its tower gives rows of %d, but its decoder takes %d", p.files.Base, out, p.Config.Hidden)
	}
	// Only a special token is kept out of users' text.
	if p.placeholder, err = p.Tokenizer.Special(p.processor.Placeholder()); err != nil {
		return fmt.Errorf("%s: %w", p.files.Base, err)
	}
	p.eyes = features.New(features.Settings{
		Dir: p.files.Base, Config: p.Config, Processor: p.processor, Backend: p.Backend, Precision: p.choice.Precision,
		Store: p.Env.Store, CacheBytes: int64(p.CacheGB * 1e9), Logf: p.Env.Logf,
	})
	return nil
}

// show returns an item's images as the tokenizer and the model take them. An image
// that the model cannot take rejects the item.
func (p *Policy) show(item reasoning.Item) (spelled []tokenizer.Image, shown []model.Image, _ error) {
	if p.IgnoreImages || len(item.Images) == 0 {
		return nil, nil, nil
	}
	if !p.Config.Sees() {
		return nil, nil, fmt.Errorf("row %s has an image, and %w: use Qwen2.5-VL or SmolVLM, or set ignore_images = true", item.ID, ErrTextOnly)
	}
	for i, name := range item.Images {
		width, height, err := picture.In(p.Env.Store).Size(name)
		if err != nil {
			return nil, nil, fmt.Errorf("row %s: %w", item.ID, err)
		}
		layout, err := p.processor.Lay(width, height)
		if err != nil {
			return nil, nil, stage.Reject("image %d cannot be shown: %v", i+1, err)
		}
		p.eyes.Expect(layout)
		spelled, shown = append(spelled, layout.Image), append(shown, model.Image{Name: name, Tokens: layout.Tokens, Columns: layout.Columns})
	}
	return spelled, shown, nil
}

// markImages makes the placeholders among a prompt's tokens stand for its images' features.
func (p *Policy) markImages(tokens []int32) {
	for i, token := range tokens {
		if token == p.placeholder {
			tokens[i] = model.ImageToken
		}
	}
}
