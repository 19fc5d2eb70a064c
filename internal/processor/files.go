package processor

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"pathfinder/internal/encoder"
	"pathfinder/internal/model"
	"pathfinder/internal/picture"
	"pathfinder/internal/tokenizer"
)

// Settings overrule a model's files. What is left zero is as the model was trained
// here, and otherwise at most DefaultMaxPixels, with no splitting.
type Settings struct {
	MaxPixels int   // Qwen2.5-VL
	Split     *bool // SmolVLM
}

// DefaultMaxPixels is 512², or about 330 tokens. Qwen's own limit is 49 times as much.
const DefaultMaxPixels = 262144

const (
	nestedKey = "image_processor"
	splitKey  = "do_image_splitting"
	// trainedKey marks the settings that Save wrote.
	trainedKey = "trained_with_these_settings"
)

type edges struct {
	Shortest int `json:"shortest_edge"`
	Longest  int `json:"longest_edge"`
}

// file is the part of an image processor's settings that decides what it computes.
type file struct {
	Resize    bool       `json:"do_resize"`
	Rescale   bool       `json:"do_rescale"`
	Normalize bool       `json:"do_normalize"`
	Resample  int        `json:"resample"`
	Factor    float64    `json:"rescale_factor"`
	Mean      [3]float32 `json:"image_mean"`
	Std       [3]float32 `json:"image_std"`
	Size      edges      `json:"size"`
	Tile      edges      `json:"max_image_size"`
	MinPixels int        `json:"min_pixels"`
	MaxPixels int        `json:"max_pixels"`
	Split     bool       `json:"do_image_splitting"`
	Trained   bool       `json:"trained_with_these_settings"`
}

// Pillow's numbers for its filters.
const lanczos, bicubic = 1, 3

var filters = map[int]picture.Filter{lanczos: picture.Lanczos, bicubic: picture.Bicubic}

// defaults are those of transformers' classes.
func defaults(tower encoder.TowerConfig) file {
	f := file{Resize: true, Rescale: true, Normalize: true, Factor: 1.0 / 255}
	if tower.Side > 0 {
		f.Resample, f.Size.Longest, f.Tile.Longest = lanczos, 4*364, 364
		f.Mean, f.Std = [3]float32{0.5, 0.5, 0.5}, [3]float32{0.5, 0.5, 0.5}
		return f
	}
	f.Resample, f.Size = bicubic, edges{56 * 56, 28 * 28 * 1280}
	f.Mean, f.Std = [3]float32{0.48145466, 0.4578275, 0.40821073}, [3]float32{0.26862954, 0.26130258, 0.27577711}
	return f
}

// Load reads the processor in the folder of a model that sees.
func Load(dir string, s Settings) (*Processor, error) {
	path := filepath.Join(dir, model.ConfigName)
	config, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	tower, err := encoder.ParseTower(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	path, prefix, data, err := locate(dir)
	if err != nil {
		return nil, err
	}
	if prefix != "" {
		data = []byte(gjson.GetBytes(data, nestedKey).Raw)
	}
	f, p := defaults(tower), &Processor{Tower: tower}
	if err = json.Unmarshal(data, &f); err == nil {
		err = cmp.Or(p.setLevels(f), p.setScheme(f, s))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// locate returns the file that holds the settings, and what their paths in it start with.
func locate(dir string) (path, prefix string, data []byte, err error) {
	path = filepath.Join(dir, tokenizer.ProcessorName)
	if data, err = os.ReadFile(path); err == nil && gjson.GetBytes(data, nestedKey).IsObject() {
		return path, nestedKey + ".", data, nil
	}
	path = filepath.Join(dir, tokenizer.PreprocessorName)
	if data, err = os.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s has no %s: copy it from the model that this one was made from", dir, tokenizer.PreprocessorName)
	}
	return path, "", data, err
}

func (p *Processor) setLevels(f file) error {
	filter, known := filters[f.Resample]
	switch {
	case !f.Resize || !f.Rescale || !f.Normalize:
		return errors.New("do_resize, do_rescale and do_normalize must all be true")
	case !known:
		return fmt.Errorf("resample %d is not supported, only %d (Lanczos) and %d (bicubic)", f.Resample, lanczos, bicubic)
	case min(f.Std[0], f.Std[1], f.Std[2]) <= 0:
		return errors.New("image_std must be three positive numbers")
	}
	p.filter = filter
	for c := range p.levels {
		for level := range p.levels[c] {
			p.levels[c][level] = (float32(float64(level)*f.Factor) - f.Mean[c]) / f.Std[c]
		}
	}
	return nil
}

func (p *Processor) setScheme(f file, s Settings) error {
	t := p.Tower
	if t.Side == 0 {
		least, most := cmp.Or(f.MinPixels, f.Size.Shortest), cmp.Or(f.MaxPixels, f.Size.Longest)
		if least < 1 || most < 1 {
			return errors.New("min_pixels and max_pixels must be positive")
		}
		if !f.Trained {
			most = min(most, DefaultMaxPixels)
		} else if most > picture.MaxPixels {
			return fmt.Errorf("max_pixels is %d, and the limit is %d", most, picture.MaxPixels)
		}
		most = cmp.Or(s.MaxPixels, most)
		p.scheme = qwen{patch: t.Patch, cell: t.Patch * t.Merge, least: min(least, most), most: most}
		return nil
	}
	if f.Tile.Longest != t.Side {
		return fmt.Errorf("max_image_size is %d, but the tower takes tiles of %d", f.Tile.Longest, t.Side)
	}
	if f.Size.Longest < 1 || f.Size.Longest > maxLongSide {
		return fmt.Errorf("size.longest_edge is %d, but must be from 1 to %d", f.Size.Longest, maxLongSide)
	}
	grid := encoder.Grid{Rows: t.Side / t.Patch, Cols: t.Side / t.Patch}
	split := *cmp.Or(s.Split, new(f.Trained && f.Split))
	p.scheme = smol{longSide: f.Size.Longest, tile: t.Side, patches: grid.Rows * grid.Cols, tokens: t.Tokens(grid), split: split}
	return nil
}

// Save writes the Settings in use into the copy of the processor's files in dir, so
// that later stages, and transformers, show the model images as training did.
func (p *Processor) Save(dir string) error {
	path, prefix, data, err := locate(dir)
	if err != nil {
		return err
	}
	entries := p.pinned()
	entries[trainedKey] = true
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if data, err = sjson.SetBytes(data, prefix+key, entries[key]); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return os.WriteFile(path, []byte(gjson.GetBytes(data, "@pretty").Raw), 0o666)
}
