package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"io"
	"slices"

	"golang.org/x/image/bmp"
)

var le, be = binary.LittleEndian, binary.BigEndian

// file is an image whose header has been read, and nothing more.
type file struct {
	width, height int
	orientation   int                    // as in EXIF; 0 if there is none
	pixels        func() (raster, error) // as they are stored, not turned

	// bare, if set, checks the compressed pixels and returns them as a file with
	// nothing else in it. It returns nil if they cannot be kept as they are.
	bare func() ([]byte, error)
}

type format struct {
	name string
	open func(data []byte) (file, error)
}

const pngMagic, jpegMagic = "\x89PNG\r\n\x1a\n", "\xff\xd8\xff"

// formatOf goes by content, since names are often wrong.
func formatOf(data []byte) (format, error) {
	switch {
	case hasAt(data, dicomPreamble, "DICM"): // first, as its preamble may be a TIFF's
		return format{"DICOM", openDICOM}, nil
	case hasAt(data, 0, pngMagic):
		return format{"PNG", openPNG}, nil
	case hasAt(data, 0, jpegMagic):
		return format{"JPEG", openJPEG}, nil
	case hasAt(data, 0, "RIFF") && hasAt(data, 8, "WEBP"):
		return format{"WebP", openWebP}, nil
	case hasAt(data, 0, "II*\x00"), hasAt(data, 0, "MM\x00*"):
		return format{"TIFF", openTIFF}, nil
	case hasAt(data, 0, "BM"):
		return format{"BMP", func(data []byte) (file, error) { return openWith(data, bmp.DecodeConfig, bmp.Decode) }}, nil
	case len(data) == 0:
		return format{}, bad("the file is empty")
	case hasAt(data, 0, "version https://git-lfs"):
		return format{}, bad("the file is only a Git LFS pointer: run git lfs pull")
	}
	return format{}, bad("it is not a PNG, JPEG, WebP, TIFF, BMP or DICOM file")
}

func hasAt(data []byte, at int, text string) bool {
	return len(data) >= at+len(text) && string(data[at:at+len(text)]) == text
}

var errCutShort = errors.New("it is cut short")

// openWith leaves a file to a decoder from a library.
func openWith(data []byte, header func(io.Reader) (image.Config, error), decode func(io.Reader) (image.Image, error)) (file, error) {
	config, err := header(bytes.NewReader(data))
	return file{width: config.Width, height: config.Height, pixels: func() (raster, error) {
		img, err := decode(bytes.NewReader(data))
		if err != nil {
			return raster{}, err
		}
		return rasterOf(img), nil
	}}, err
}

// within does work on a file that is within the limits, once there is memory for it.
// Whatever then goes wrong is the file's fault, even a decoder's panic.
func within[T any](data []byte, work func(file) (T, error)) (result T, err error) {
	if err := checkBytes(int64(len(data))); err != nil {
		return result, err
	}
	format, err := formatOf(data)
	if err != nil {
		return result, err
	}
	defer func() {
		switch {
		case recover() != nil:
			err = bad("the %s file is damaged", format.name)
		case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
			err = bad("the %s file cannot be read: %v", format.name, errCutShort)
		case err != nil && !errors.Is(err, ErrBad):
			err = bad("the %s file cannot be read: %v", format.name, err)
		}
	}()
	f, err := format.open(slices.Clip(data))
	if err != nil {
		return result, err
	}
	if err := checkPixels(f.width, f.height); err != nil {
		return result, err
	}
	defer reserve(f.width * f.height)()
	return work(f)
}

// withPixels is within, for work on the upright pixels.
func withPixels[T any](data []byte, work func(raster) (T, error)) (T, error) {
	return within(data, func(f file) (none T, _ error) {
		r, err := f.upright()
		if err != nil {
			return none, err
		}
		return work(r)
	})
}

func (f file) upright() (raster, error) {
	r, err := f.pixels()
	if err != nil {
		return r, err
	}
	return r.narrowed().turned(f.orientation), nil
}

// Decode returns the upright pixels of an image file, with all that was
// transparent laid over white.
func Decode(data []byte) (*image.NRGBA, error) {
	return withPixels(data, func(r raster) (*image.NRGBA, error) { return r.nrgba(), nil })
}

// Clean returns a PNG or JPEG file with the pixels that Decode gives, and no more.
// It is lossless, and an ordinary PNG or JPEG keeps its compressed data.
func Clean(data []byte) ([]byte, error) {
	return within(data, func(f file) ([]byte, error) {
		if f.bare != nil && f.orientation <= 1 {
			if bare, err := f.bare(); bare != nil || err != nil {
				return bare, err
			}
		}
		r, err := f.upright()
		if err != nil {
			return nil, err
		}
		return r.png(), nil
	})
}
