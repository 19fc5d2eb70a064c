package processor

import (
	"fmt"
	"image"
	"strings"

	"pathfinder/internal/picture"
	"pathfinder/internal/tokenizer"
	"pathfinder/kernels"
)

// smol squeezes an image into one square tile. If it splits, tiles of a larger copy come first.
type smol struct {
	longSide, tile  int // in pixels
	patches, tokens int // in a tile
	split           bool
}

const (
	// maxLongSide is where transformers stops following its own setting.
	maxLongSide = 4096
	fence       = "<fake_token_around_image>"
)

func (smol) Placeholder() string { return "<image>" }

// sizes starts with one that is larger than most images, even if they are not to be split.
func (s smol) sizes(width, height int) ([]image.Point, error) {
	scaled := stretch(image.Pt(width, height), s.longSide, func(short int) int { return short + short%2 })
	if !s.split {
		return []image.Point{scaled, image.Pt(s.tile, s.tile)}, nil
	}
	whole := func(side int) int { return kernels.RoundUp(max(side, 1), s.tile) }
	return []image.Point{scaled, stretch(scaled, whole(s.longSide), whole)}, nil
}

// stretch scales a size to a long side, with the rounding errors of transformers, and rounds the other.
func stretch(size image.Point, long int, round func(short int) int) image.Point {
	aspect := float64(size.X) / float64(size.Y)
	if size.X >= size.Y {
		return image.Pt(long, max(round(int(float64(long)/aspect)), 1))
	}
	return image.Pt(max(round(int(float64(long)*aspect)), 1), long)
}

// tiles is how an image is split. Both are 0 if it is only one tile.
func (s smol) tiles(size image.Point) (cols, rows int) {
	if max(size.X, size.Y) == s.tile {
		return 0, 0
	}
	return size.X / s.tile, size.Y / s.tile
}

func (s smol) lay(size image.Point) Layout {
	cols, rows := s.tiles(size)
	tile := strings.Repeat(s.Placeholder(), s.tokens)
	var text strings.Builder
	for r := range rows {
		for c := range cols {
			fmt.Fprintf(&text, "%s<row_%d_col_%d>%s", fence, r+1, c+1, tile)
		}
		text.WriteString("\n")
	}
	if rows > 0 {
		text.WriteString("\n")
	}
	text.WriteString(fence + "<global-img>" + tile + fence)
	return Layout{Image: tokenizer.Image{Placeholder: s.Placeholder(), Text: text.String()}, Tokens: (rows*cols + 1) * s.tokens, Patches: s.patches}
}

func (s smol) pieces(img *image.NRGBA, f picture.Filter) (pieces []*image.NRGBA) {
	cols, rows := s.tiles(img.Rect.Size())
	if rows == 0 {
		return []*image.NRGBA{img}
	}
	for i := range rows * cols {
		corner := image.Pt(i%cols, i/cols).Mul(s.tile)
		pieces = append(pieces, img.SubImage(image.Rect(0, 0, s.tile, s.tile).Add(corner)).(*image.NRGBA))
	}
	return append(pieces, picture.Resize(img, s.tile, s.tile, f))
}

func (s smol) pinned() map[string]any { return map[string]any{splitKey: s.split} }
