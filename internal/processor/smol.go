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

// size is larger than most images, whether or not they are to be split.
func (s smol) size(width, height int) (int, int, error) {
	short := shortSide(s.longSide, width, height)
	short = max(short+short%2, 1)
	if width >= height {
		return s.longSide, short, nil
	}
	return short, s.longSide, nil
}

// shortSide scales a size to a long side, with the rounding errors of transformers.
func shortSide(long, width, height int) int {
	aspect := float64(width) / float64(height)
	if width >= height {
		return int(float64(long) / aspect)
	}
	return int(float64(long) * aspect)
}

// tiles is how the scaled copy is split. Both are 0 if it is not.
func (s smol) tiles(width, height int) (cols, rows int) {
	long := kernels.CeilDiv(max(width, height), s.tile)
	short := max(kernels.CeilDiv(shortSide(long*s.tile, width, height), s.tile), 1)
	switch {
	case !s.split || long == 1:
		return 0, 0
	case width >= height:
		return long, short
	}
	return short, long
}

func (s smol) lay(width, height int) Layout {
	cols, rows := s.tiles(width, height)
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
	if cols, rows := s.tiles(img.Rect.Dx(), img.Rect.Dy()); rows > 0 {
		img = picture.Resize(img, cols*s.tile, rows*s.tile, f)
		for i := range rows * cols {
			corner := image.Pt(i%cols, i/cols).Mul(s.tile)
			pieces = append(pieces, img.SubImage(image.Rect(0, 0, s.tile, s.tile).Add(corner)).(*image.NRGBA))
		}
	}
	return append(pieces, picture.Resize(img, s.tile, s.tile, f))
}

func (s smol) pinned() map[string]any { return map[string]any{splitKey: s.split} }
