package picture

import (
	"image"
	"math"
)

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

// resize rounds and clips between its two passes, so their order shows. It is that of Pillow 13.
func (r raster) resize(width, height int, f Filter) raster {
	if r.height-height > max(0, 2*(r.width-width)) {
		return r.resizeDown(height, f).resizeAcross(width, f)
	}
	return r.resizeAcross(width, f).resizeDown(height, f)
}

func (r raster) resizeDown(height int, f Filter) raster {
	if height == r.height {
		return r
	}
	out := newRaster(r.width, height, r.depth)
	out.blendRows(r, f.taps(r.height, height))
	return out
}

// resizeAcross turns a strip at a time on its side, where it stays in the cache and whole rows can be blended.
func (r raster) resizeAcross(width int, f Filter) raster {
	if width == r.width {
		return r
	}
	out, taps := newRaster(width, r.height, r.depth), f.taps(r.width, width)
	rows := min(64/r.depth, r.height)
	long, short := newRaster(rows, r.width, r.depth), newRaster(rows, width, r.depth)
	for top := 0; top < r.height; top += rows {
		top = min(top, r.height-rows)
		transpose(long.pix, rows*r.depth, raster{r.width, rows, r.depth, r.pix[top*r.width*r.depth:]})
		short.blendRows(long, taps)
		transpose(out.pix[top*width*r.depth:], width*r.depth, short)
	}
	return out
}

func (r raster) blendRows(src raster, all []taps) {
	stride := r.width * r.depth
	for y, t := range all {
		blend(r.row(y), src.pix[t.first*stride:], stride, t.weights)
	}
}

// blendPlain sets dst[i] to the sum of weights[k] * src[k*stride+i].
func blendPlain(dst, src []byte, stride int, weights []int32) {
	for i := range dst {
		sum := int32(1 << (weightBits - 1))
		for k, w := range weights {
			sum += w * int32(src[k*stride+i])
		}
		dst[i] = clamp(sum >> weightBits)
	}
}
