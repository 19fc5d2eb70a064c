package picture

import (
	"bytes"
	"errors"
	"image"

	"golang.org/x/image/webp"
)

func openWebP(data []byte) (file, error) {
	config, err := webp.DecodeConfig(bytes.NewReader(data))
	f := file{width: config.Width, height: config.Height, pixels: func() (raster, error) { return webpPixels(data) }}
	for at := 12; at+8 <= len(data); {
		end := min(at+8+int(le.Uint32(data[at+4:])), len(data))
		switch string(data[at : at+4]) {
		case "ANIM":
			return f, errors.New("it is an animation: save the frame that matters as PNG")
		case "EXIF":
			f.orientation = orientationIn(data[at+8 : end])
		}
		at = end + end%2
	}
	return f, err
}

// webpPixels converts lossy pixels itself, since package image would take them for a JPEG's and wash them out.
func webpPixels(data []byte) (raster, error) {
	img, err := webp.Decode(bytes.NewReader(data))
	if err != nil {
		return raster{}, err
	}
	switch img := img.(type) {
	case *image.YCbCr:
		p, _ := planesOf(img) // it is always 4:2:0
		return p.rgb(videoRange), nil
	case *image.NYCbCrA:
		p, _ := planesOf(&img.YCbCr)
		return p.rgb(videoRange).overWhite(img.A, img.AStride), nil
	}
	return rasterOf(img), nil
}
