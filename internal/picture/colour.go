package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
)

// rasterOf converts what a library has decoded. It may reuse img.
func rasterOf(img image.Image) raster {
	width, height := img.Bounds().Dx(), img.Bounds().Dy()
	switch img := img.(type) {
	case *image.Gray:
		return cropped(img.Pix, img.Stride, width, height)
	case *image.RGBA:
		if len(img.Pix) == 4*width*height && img.Opaque() {
			return raster{width, height, 4, img.Pix}
		}
	case *image.YCbCr:
		if planes, ok := planesOf(img); ok {
			return planes.rgb(fullRange)
		}
	case *image.Gray16:
		grey := newRaster(width, height, 1)
		stretch(img.Pix, 2, grey.pix)
		return grey
	case *image.RGBA64:
		narrow := image.NewRGBA(img.Rect)
		stretch(img.Pix, 8, narrow.Pix)
		return rasterOf(narrow)
	case *image.NRGBA64:
		narrow := image.NewNRGBA(img.Rect)
		stretch(img.Pix, 8, narrow.Pix)
		return rasterOf(narrow)
	}
	r := raster{width, height, 4, bytes.Repeat([]byte{255}, 4*width*height)}
	draw.Draw(r.image().(draw.Image), r.bounds(), img, img.Bounds().Min, draw.Over)
	return r
}

// stretch maps the darkest 16-bit sample to 0 and the brightest to 255, as few
// devices use all the bits. A pixel has size bytes; in 8, the last two are its alpha.
func stretch(wide []byte, size int, narrow []byte) {
	low, high := 0xffff, 0
	for p := wide; len(p) >= size; p = p[size:] {
		for at := 0; at < min(size, 6) && (size == 2 || be.Uint16(p[6:]) > 0); at += 2 {
			v := int(be.Uint16(p[at:]))
			low, high = min(low, v), max(high, v)
		}
	}
	if low >= high {
		low, high = 0, 0xffff
	}
	var levels [1 << 16]byte
	for v := low; v <= high; v++ {
		levels[v] = byte((510*(v-low) + high - low) / (2 * (high - low)))
	}
	for i := range narrow {
		if narrow[i] = levels[be.Uint16(wide[2*i:])]; size == 8 && i%4 == 3 {
			narrow[i] = wide[2*i]
		}
	}
}

// planes is luma, and chroma that may have half its width or height.
type planes struct {
	width, height         int
	y, cb, cr             []byte
	yStride, cStride      int
	halfWidth, halfHeight bool
}

func planesOf(img *image.YCbCr) (_ planes, ok bool) {
	p := planes{width: img.Rect.Dx(), height: img.Rect.Dy(), y: img.Y, cb: img.Cb, cr: img.Cr, yStride: img.YStride, cStride: img.CStride}
	ratio := img.SubsampleRatio
	p.halfWidth = ratio == image.YCbCrSubsampleRatio422 || ratio == image.YCbCrSubsampleRatio420
	p.halfHeight = ratio == image.YCbCrSubsampleRatio440 || ratio == image.YCbCrSubsampleRatio420
	return p, p.halfWidth || p.halfHeight || ratio == image.YCbCrSubsampleRatio444
}

// matrix is BT.601 in 16-bit fixed point.
type matrix struct{ black, y, redCr, greenCb, greenCr, blueCb int32 }

var (
	fullRange  = matrix{0, 65536, 91881, -22554, -46802, 116130}   // JPEG's
	videoRange = matrix{16, 76309, 104597, -25675, -53279, 132201} // WebP's
)

func (p planes) rgb(m matrix) raster {
	if neutral := []byte{128}; m == fullRange && bytes.Count(p.cb, neutral) == len(p.cb) && bytes.Count(p.cr, neutral) == len(p.cr) {
		return cropped(p.y, p.yStride, p.width, p.height)
	}
	r := newRaster(p.width, p.height, 4)
	cbs, crs := make([]byte, p.width+1), make([]byte, p.width+1)
	for y := range p.height {
		convert(r.row(y), p.y[y*p.yStride:][:p.width], p.chroma(cbs, p.cb, y), p.chroma(crs, p.cr, y), &m)
	}
	return r
}

func convertPlain(dst, luma, cb, cr []byte, m *matrix) {
	for x, y := range luma {
		grey, u, v := (int32(y)-m.black)*m.y+1<<15, int32(cb[x])-128, int32(cr[x])-128
		red, green, blue := (grey+m.redCr*v)>>16, (grey+m.greenCb*u+m.greenCr*v)>>16, (grey+m.blueCb*u)>>16
		*(*[4]byte)(dst[4*x:]) = [4]byte{clamp(red), clamp(green), clamp(blue), 255}
	}
}

// chroma returns a full row of a plane. A sample is 3 parts of the nearest stored one and
// 1 of the next, rounded as in libjpeg, which Pillow and so all reference code decode with.
func (p planes) chroma(row, plane []byte, y int) []byte {
	nearY, farY, even, odd := y, y, 4, 8
	if p.halfHeight {
		nearY, farY, even, odd = y/2, min(max(y/2-1+2*(y%2), 0), (p.height-1)/2), 8, 7
	}
	near, far := plane[nearY*p.cStride:], plane[farY*p.cStride:]
	switch {
	case p.halfWidth:
		near = near[:(p.width+1)/2]
		far = far[:len(near)]
		before := 3*int(near[0]) + int(far[0])
		row[0] = byte((4*before + even) >> 4)
		for x := 1; x < len(near); x++ {
			this := 3*int(near[x]) + int(far[x])
			le.PutUint16(row[2*x-1:2*x+1], uint16((3*before+this+odd)>>4|(3*this+before+even)>>4<<8))
			before = this
		}
		row[2*len(near)-1] = byte((4*before + odd) >> 4)
	case p.halfHeight:
		for x := range p.width {
			row[x] = byte((3*int(near[x]) + int(far[x]) + 1 + y%2) >> 2)
		}
	default:
		return near
	}
	return row
}

// overWhite lays r, in place, over white.
func (r raster) overWhite(alpha []byte, stride int) raster {
	for y := range r.height {
		for i, row := 0, r.row(y); i < len(row); i++ {
			row[i] = 255 - byte((int(255-row[i])*int(alpha[y*stride+i/r.depth])+127)/255)
		}
	}
	return r
}

// fromYBR converts, in place, pixels that hold luma and chroma.
func (r raster) fromYBR() raster {
	for p := r.pix; len(p) >= 4; p = p[4:] {
		p[0], p[1], p[2] = color.YCbCrToRGB(p[0], p[1], p[2])
	}
	return r
}
