package picture

import (
	"encoding/binary"
	"image"
	"math"
)

var le = binary.LittleEndian

// Filter is a way to resample.
type Filter int

// The filters, as Pillow defines them.
const (
	Bicubic Filter = iota
	Lanczos
)

func (f Filter) support() float64 {
	if f == Lanczos {
		return 3
	}
	return 2
}

func (f Filter) at(x float64) float64 {
	switch x = math.Abs(x); {
	case x >= f.support():
		return 0
	case x == 0:
		return 1
	case f == Lanczos:
		x *= math.Pi
		return math.Sin(x) / x * (math.Sin(x/3) / (x / 3))
	case x < 1:
		return (1.5*x-2.5)*x*x + 1
	}
	return (((x-5)*x+8)*x - 4) * -0.5
}

// Resize resamples an opaque image to the pixels that Pillow gives.
func Resize(img *image.NRGBA, width, height int, f Filter) *image.NRGBA {
	r := raster{img.Rect.Dx(), img.Rect.Dy(), 4, img.Pix}
	if len(img.Pix) != 4*r.width*r.height {
		r = rasterOf(img)
	}
	return r.narrowed().resize(width, height, f).nrgba()
}

// weightBits is the fixed point of Pillow's sums. It leaves a sign and a bit of overshoot.
const weightBits = 22

// taps are the weights of the inputs from first on, in one output.
type taps struct {
	first   int
	weights []int32
}

func (f Filter) taps(in, out int) []taps {
	scale := float64(in) / float64(out)
	spread := max(scale, 1)
	all := make([]taps, out)
	var exact []float64
	for i := range all {
		centre := (float64(i) + 0.5) * scale
		first := max(int(centre-f.support()*spread+0.5), 0)
		end := min(int(centre+f.support()*spread+0.5), in)
		sum := 0.0
		exact = exact[:0]
		for x := first; x < end; x++ {
			w := f.at((float64(x) - centre + 0.5) / spread)
			exact, sum = append(exact, w), sum+w
		}
		all[i] = taps{first, make([]int32, len(exact))}
		for k, w := range exact {
			all[i].weights[k] = int32(math.Round(w / sum * (1 << weightBits)))
		}
	}
	return all
}

// resize goes along the rows first and rounds in between, as Pillow does.
func (r raster) resize(width, height int, f Filter) raster {
	if width != r.width {
		r = r.transposed().resizeDown(width, f).transposed()
	}
	if height != r.height {
		r = r.resizeDown(height, f)
	}
	return r
}

// resizeDown makes each row from a run of whole rows.
func (r raster) resizeDown(height int, f Filter) raster {
	out := newRaster(r.width, height, r.depth)
	stride := r.width * r.depth
	for y, t := range f.taps(r.height, height) {
		blend(out.row(y), r.pix[t.first*stride:], stride, t.weights)
	}
	return out
}

// blend sets dst[i] to the sum of weights[k] * src[k*stride+i].
func blend(dst, src []byte, stride int, weights []int32) {
	for i := range dst {
		sum := int32(1 << (weightBits - 1))
		for k, w := range weights {
			sum += w * int32(src[k*stride+i])
		}
		dst[i] = byte(min(max(sum>>weightBits, 0), 255))
	}
}

func (r raster) transposed() raster {
	out := newRaster(r.height, r.width, r.depth)
	for y := range r.height {
		for x := range r.width {
			copy(out.row(x)[y*r.depth:][:r.depth], r.row(y)[x*r.depth:])
		}
	}
	return out
}
