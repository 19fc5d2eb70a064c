package picture

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"
)

// format is a kind of image file.
type format struct {
	name   string
	header func(io.Reader) (image.Config, error)
	pixels func(io.Reader) (image.Image, error)
}

var (
	pngFormat  = &format{"PNG", png.DecodeConfig, png.Decode}
	jpegFormat = &format{"JPEG", jpeg.DecodeConfig, jpeg.Decode}
	webpFormat = &format{"WebP", webp.DecodeConfig, webp.Decode}
	tiffFormat = &format{"TIFF", tiff.DecodeConfig, tiff.Decode}
	bmpFormat  = &format{"BMP", bmp.DecodeConfig, bmp.Decode}
)

// formatOf goes by content, since names are often wrong. It is nil for none.
func formatOf(data []byte) *format {
	switch {
	case hasAt(data, 0, "\x89PNG\r\n\x1a\n"):
		return pngFormat
	case hasAt(data, 0, "\xff\xd8\xff"):
		return jpegFormat
	case hasAt(data, 0, "RIFF") && hasAt(data, 8, "WEBP"):
		return webpFormat
	case hasAt(data, 0, "II*\x00"), hasAt(data, 0, "MM\x00*"):
		return tiffFormat
	case hasAt(data, 0, "BM"):
		return bmpFormat
	}
	return nil
}

func hasAt(data []byte, at int, text string) bool {
	return len(data) >= at+len(text) && string(data[at:at+len(text)]) == text
}

// Decode returns the upright pixels of an image file, with all that was
// transparent laid over white.
func Decode(data []byte) (*image.NRGBA, error) {
	pixels, err := measure(data)
	if err != nil {
		return nil, err
	}
	defer reserve(pixels)()
	r, err := decode(data)
	if err != nil {
		return nil, err
	}
	return r.nrgba(), nil
}

// Clean returns a PNG or JPEG file with the pixels that Decode gives, and no more.
func Clean(data []byte) ([]byte, error) {
	pixels, err := measure(data)
	if err != nil {
		return nil, err
	}
	defer reserve(pixels)()
	r, err := decode(data)
	if err != nil {
		return nil, err
	}
	return r.encode(pngFormat)
}

// measure counts the pixels that a file's header claims, and checks the limits.
func measure(data []byte) (int, error) {
	if err := checkBytes(int64(len(data))); err != nil {
		return 0, err
	}
	f := formatOf(data)
	if f == nil {
		return 0, bad("it is not a PNG, JPEG, WebP, TIFF, BMP or DICOM file")
	}
	config, err := f.header(bytes.NewReader(data))
	if err != nil {
		return 0, bad("the %s file cannot be read: %v", f.name, err)
	}
	return config.Width * config.Height, checkPixels(config.Width, config.Height)
}

// decode reads a file that has been measured.
func decode(data []byte) (raster, error) {
	f := formatOf(data)
	img, err := f.pixels(bytes.NewReader(data))
	if err != nil {
		return raster{}, bad("the %s file cannot be read: %v", f.name, err)
	}
	return rasterOf(img), nil
}
