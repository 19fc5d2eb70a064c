package processor

import (
	"fmt"
	"image"
	"math"
	"strings"

	"pathfinder/internal/picture"
	"pathfinder/internal/tokenizer"
)

// qwen keeps an image's shape, and gives a token to each cell of it.
type qwen struct {
	patch, cell int // sides, in pixels
	least, most int // areas
}

const maxAspect = 200

func (qwen) Placeholder() string { return "<|image_pad|>" }

// sizes is transformers' smart_resize.
func (q qwen) sizes(width, height int) ([]image.Point, error) {
	w, h, cell := float64(width), float64(height), float64(q.cell)
	if max(w, h)/min(w, h) > maxAspect {
		return nil, fmt.Errorf("it is %d×%d, and the model takes none over %d times as long as it is wide", width, height, maxAspect)
	}
	cols, rows := math.RoundToEven(w/cell), math.RoundToEven(h/cell)
	switch area := int(cols * rows * cell * cell); {
	case area > q.most:
		shrink := math.Sqrt(h * w / float64(q.most))
		cols, rows = max(1, math.Floor(w/shrink/cell)), max(1, math.Floor(h/shrink/cell))
	case area < q.least:
		grow := math.Sqrt(float64(q.least) / (h * w))
		cols, rows = math.Ceil(w*grow/cell), math.Ceil(h*grow/cell)
	}
	return []image.Point{image.Pt(int(cols), int(rows)).Mul(q.cell)}, nil
}

func (q qwen) lay(size image.Point) Layout {
	tokens := size.X * size.Y / (q.cell * q.cell)
	return Layout{
		Image:  tokenizer.Image{Placeholder: q.Placeholder(), Text: strings.Repeat(q.Placeholder(), tokens)},
		Tokens: tokens, Columns: size.X / q.cell, Patches: size.X * size.Y / (q.patch * q.patch),
	}
}

func (qwen) pieces(img *image.NRGBA, _ picture.Filter) []*image.NRGBA { return []*image.NRGBA{img} }

// Versions of transformers differ on which of the two spellings wins.
func (q qwen) pinned() map[string]any {
	return map[string]any{"min_pixels": q.least, "max_pixels": q.most, "size": map[string]int{"shortest_edge": q.least, "longest_edge": q.most}}
}
