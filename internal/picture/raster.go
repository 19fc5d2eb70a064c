package picture

import (
	"bytes"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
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

func rasterOf(img image.Image) raster {
	r := newRaster(img.Bounds().Dx(), img.Bounds().Dy(), 4)
	draw.Draw(r.image().(draw.Image), r.bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(r.image().(draw.Image), r.bounds(), img, img.Bounds().Min, draw.Over)
	return r.narrowed()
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

func (r raster) encode(f *format) ([]byte, error) {
	var file bytes.Buffer
	var err error
	if f == jpegFormat {
		err = jpeg.Encode(&file, r.image(), &jpeg.Options{Quality: 92})
	} else {
		err = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, r.image())
	}
	return file.Bytes(), err
}
