package picture

import (
	"image"
	"slices"
)

// raster is an opaque 8-bit image with no gaps between its rows. Most medical
// images are grey, and then take a quarter of the work.
type raster struct {
	width, height int
	depth         int // bytes to a pixel: 1 for grey, or 4 for red, green, blue and 255
	pix           []byte
}

func newRaster(width, height, depth int) raster {
	return raster{width, height, depth, make([]byte, width*height*depth)}
}

func (r raster) bounds() image.Rectangle { return image.Rect(0, 0, r.width, r.height) }

func (r raster) row(y int) []byte { return r.pix[y*r.width*r.depth:][:r.width*r.depth] }

// cropped drops the padding of a grey image's rows, in place.
func cropped(pix []byte, stride, width, height int) raster {
	r := raster{width, height, 1, pix[:width*height]}
	for y := 1; y < height && stride != width; y++ {
		copy(r.row(y), pix[y*stride:])
	}
	return r
}

// narrowed drops the colour channels if they are all alike.
func (r raster) narrowed() raster {
	if r.depth == 1 {
		return r
	}
	for p := r.pix; len(p) >= 4; p = p[4:] {
		if p[0] != p[1] || p[1] != p[2] {
			return r
		}
	}
	grey := newRaster(r.width, r.height, 1)
	for i := range grey.pix {
		grey.pix[i] = r.pix[4*i]
	}
	return grey
}

func (r raster) image() image.Image {
	if r.depth == 1 {
		return &image.Gray{Pix: r.pix, Stride: r.width, Rect: r.bounds()}
	}
	return &image.RGBA{Pix: r.pix, Stride: 4 * r.width, Rect: r.bounds()}
}

func (r raster) nrgba() *image.NRGBA {
	if r.depth == 4 {
		return &image.NRGBA{Pix: r.pix, Stride: 4 * r.width, Rect: r.bounds()}
	}
	img := image.NewNRGBA(r.bounds())
	for i, v := range r.pix {
		le.PutUint32(img.Pix[4*i:], uint32(v)*0x010101|0xff<<24)
	}
	return img
}

// turned undoes an EXIF orientation. It may reuse r.
func (r raster) turned(orientation int) raster {
	switch orientation {
	case 2:
		return r.transposed().flipped().transposed()
	case 3:
		return r.turned(2).flipped()
	case 4:
		return r.flipped()
	case 5:
		return r.transposed()
	case 6:
		return r.flipped().transposed()
	case 7:
		return r.flipped().transposed().flipped()
	case 8:
		return r.transposed().flipped()
	}
	return r
}

func (r raster) flipped() raster {
	spare := slices.Clone(r.row(0))
	for y := range r.height / 2 {
		top, bottom := r.row(y), r.row(r.height-1-y)
		copy(spare, top)
		copy(top, bottom)
		copy(bottom, spare)
	}
	return r
}

func (r raster) transposed() raster {
	out := newRaster(r.height, r.width, r.depth)
	transpose(out.pix, r.height*r.depth, r)
	return out
}

// transpose writes the columns of src as rows, stride bytes apart.
func transpose(dst []byte, stride int, src raster) {
	const strip = 16 // rows, which fill a line of the cache
	for top := 0; top < src.height; top += strip {
		rows, x := min(strip, src.height-top), 0
		pix, step := src.pix[top*src.width*src.depth:], src.width*src.depth
		if src.depth == 4 {
			for ; x < src.width; x++ {
				out := dst[x*stride+4*top:][:4*rows]
				for at := 4 * x; len(out) >= 4; out, at = out[4:], at+step {
					*(*[4]byte)(out) = [4]byte(pix[at:])
				}
			}
			continue
		}
		for ; rows == strip && x+8 <= src.width; x += 8 {
			transposeBytes(dst[x*stride+top:], stride, pix[x:], step)
			transposeBytes(dst[x*stride+top+8:], stride, pix[8*step+x:], step)
		}
		for ; x < src.width; x++ {
			for y := range rows {
				dst[x*stride+top+y] = pix[y*step+x]
			}
		}
	}
}

// transposeBytes turns 8×8 bytes by swapping ever smaller squares between words.
func transposeBytes(dst []byte, stride int, src []byte, step int) {
	swap := func(a, b uint64, shift uint, mask uint64) (uint64, uint64) {
		differ := (a>>shift ^ b) & mask
		return a ^ differ<<shift, b ^ differ
	}
	const fours, twos, ones = 0x00000000ffffffff, 0x0000ffff0000ffff, 0x00ff00ff00ff00ff
	a, e := swap(le.Uint64(src), le.Uint64(src[4*step:]), 32, fours)
	b, f := swap(le.Uint64(src[step:]), le.Uint64(src[5*step:]), 32, fours)
	c, g := swap(le.Uint64(src[2*step:]), le.Uint64(src[6*step:]), 32, fours)
	d, h := swap(le.Uint64(src[3*step:]), le.Uint64(src[7*step:]), 32, fours)
	a, c = swap(a, c, 16, twos)
	b, d = swap(b, d, 16, twos)
	e, g = swap(e, g, 16, twos)
	f, h = swap(f, h, 16, twos)
	for i, pair := range [4][2]uint64{{a, b}, {c, d}, {e, f}, {g, h}} {
		upper, lower := swap(pair[0], pair[1], 8, ones)
		le.PutUint64(dst[2*i*stride:], upper)
		le.PutUint64(dst[(2*i+1)*stride:], lower)
	}
}

func clamp(v int32) byte { return byte(min(max(v, 0), 255)) }
