// Package processor prepares images for a vision tower as Hugging Face's processors
// for Qwen2.5-VL and SmolVLM do: it sizes them, cuts them into patches, and says how
// a prompt spells them.
package processor

import (
	"fmt"
	"image"
	"sync"

	"pathfinder/internal/encoder"
	"pathfinder/internal/picture"
	"pathfinder/internal/tokenizer"
)

// Processor is a model's way with images. It is safe for concurrent use.
type Processor struct {
	Tower encoder.TowerConfig
	scheme
	filter picture.Filter
	levels [3][256]float32 // what each grey level of a channel is normalised to
}

// scheme is what differs between the kinds of model.
type scheme interface {
	// Placeholder is the token that a chat template writes for an image.
	Placeholder() string
	// sizes lists what an image is scaled to, in turn.
	sizes(width, height int) ([]image.Point, error)
	// lay and pieces take an image of the last size. The tower sees one piece at a time.
	lay(size image.Point) Layout
	pieces(img *image.NRGBA, f picture.Filter) []*image.NRGBA
	// pinned returns the entries of the processor's file that hold the Settings.
	pinned() map[string]any
}

// Layout is what an image becomes, which its size alone decides.
type Layout struct {
	tokenizer.Image
	Tokens  int // placeholders in Text
	Columns int // of the grid that they fill, or 0 if they take positions as text does
	Patches int // in its largest piece
}

// Lay returns the layout of an image. An error is the image's fault.
func (p *Processor) Lay(width, height int) (Layout, error) {
	sizes, err := p.sizes(width, height)
	if err != nil {
		return Layout{}, err
	}
	return p.lay(sizes[len(sizes)-1]), nil
}

// Cut returns what the tower takes for a stored image. The rows that it gives for them
// are, in order, the features of the image's tokens.
func (p *Processor) Cut(library picture.Library, name string) (cut []encoder.Image, _ error) {
	width, height, err := library.Size(name)
	if err != nil {
		return nil, err
	}
	sizes, err := p.sizes(width, height)
	if err != nil {
		return nil, err
	}
	img, err := library.Resampled(name, p.filter, sizes...)
	if err != nil {
		return nil, err
	}
	for _, piece := range p.pieces(img, p.filter) {
		cut = append(cut, p.patches(piece))
	}
	return cut, nil
}

// spare holds patches that are done with. An image's take megabytes, and to get those
// from the system costs as much as to fill them.
var spare sync.Pool

// Release gives back what Cut returned.
func Release(cut []encoder.Image) {
	for _, piece := range cut {
		spare.Put(&piece.Patches)
	}
}

func spareValues(n int) []float32 {
	if values, ok := spare.Get().(*[]float32); ok && cap(*values) >= n {
		return (*values)[:n]
	}
	return make([]float32, n)
}

// patches goes cell by cell, and in row order inside a cell. A patch is ordered by
// channel, frame, y and x, and every frame is the image.
func (p *Processor) patches(img *image.NRGBA) encoder.Image {
	side, cell := p.Tower.Patch, p.Tower.Merge
	if p.Tower.Side > 0 { // SmolVLM joins patches only after its tower
		cell = 1
	}
	grid := encoder.Grid{Rows: img.Rect.Dy() / side, Cols: img.Rect.Dx() / side}
	values, area := spareValues(grid.Rows*grid.Cols*p.Tower.PatchLen()), side*side
	channel := p.Tower.Frames * area
	for n := range grid.Rows * grid.Cols {
		outer, inner := n/(cell*cell), n%(cell*cell)
		row, col := outer/(grid.Cols/cell)*cell+inner/cell, outer%(grid.Cols/cell)*cell+inner%cell
		patch := values[n*3*channel:][:3*channel]
		for y := range side {
			pixels := img.Pix[(row*side+y)*img.Stride+4*col*side:]
			r, g, b := patch[y*side:][:side], patch[channel+y*side:][:side], patch[2*channel+y*side:][:side]
			for x := range r {
				pixel := pixels[4*x:][:3]
				r[x], g[x], b[x] = p.levels[0][pixel[0]], p.levels[1][pixel[1]], p.levels[2][pixel[2]]
			}
		}
		for at := 0; at < len(patch); at += area {
			if first := at - at%channel; first != at {
				copy(patch[at:][:area], patch[first:])
			}
		}
	}
	return encoder.Image{Grid: grid, Patches: values}
}

// Key spells all that decides what Cut gives.
func (p *Processor) Key() string { return fmt.Sprintf("%T %v", p.scheme, *p) }
