package picture

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"image"
	"io"
	"maps"
	"slices"

	"golang.org/x/image/tiff"
)

// TIFF's tags, which are also EXIF's.
const (
	tagWidth        = 256
	tagHeight       = 257
	tagCompression  = 259
	tagPhotometric  = 262
	tagOrientation  = 274
	tagSamples      = 277
	tagPlanar       = 284
	tagExtraSamples = 338
)

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// directory is the entries of one image in a TIFF file, or as many as are whole.
type directory struct {
	order   byteOrder
	entries map[uint16][]byte
	next    int // where the next image's lies, or 0
}

const entrySize = 12

// firstDirectory treats the header as a directory that leads to the first.
func firstDirectory(data []byte) directory {
	if len(data) < 8 {
		return directory{}
	}
	header := directory{order: le}
	if data[0] == 'M' {
		header.order = be
	}
	header.next = int(header.order.Uint32(data[4:]))
	return header.following(data)
}

func (d directory) following(data []byte) directory {
	next := directory{order: d.order, entries: map[uint16][]byte{}}
	if d.next == 0 || d.next+2 > len(data) {
		return next
	}
	rest := data[d.next+2:]
	for range d.order.Uint16(data[d.next:]) {
		if len(rest) < entrySize {
			return next
		}
		next.entries[d.order.Uint16(rest)], rest = rest[:entrySize], rest[entrySize:]
	}
	if len(rest) >= 4 {
		next.next = int(d.order.Uint32(rest))
	}
	return next
}

const shortType = 3

// number returns the value of a tag that holds one integer, or 0.
func (d directory) number(tag uint16) int {
	switch entry := d.entries[tag]; {
	case entry == nil:
		return 0
	case d.order.Uint16(entry[2:]) == shortType:
		return int(d.order.Uint16(entry[8:]))
	default:
		return int(d.order.Uint32(entry[8:]))
	}
}

func (d directory) set(tag, value uint16) {
	entry := d.order.AppendUint32(d.order.AppendUint16(d.order.AppendUint16(nil, tag), shortType), 1)
	d.entries[tag] = append(d.order.AppendUint16(entry, value), 0, 0)
}

// appendedTo returns a copy of a file, with d as its only directory.
func (d directory) appendedTo(data []byte) []byte {
	changed := d.order.AppendUint16(slices.Clone(data), uint16(len(d.entries)))
	d.order.PutUint32(changed[4:], uint32(len(data)))
	for _, tag := range slices.Sorted(maps.Keys(d.entries)) {
		changed = append(changed, d.entries[tag]...)
	}
	return append(changed, 0, 0, 0, 0)
}

const exifMagic = "Exif\x00\x00"

func orientationIn(exif []byte) int {
	return firstDirectory(bytes.TrimPrefix(exif, []byte(exifMagic))).number(tagOrientation)
}

func openTIFF(data []byte) (file, error) {
	const (
		blackIsZero, rgb, inks        = 1, 2, 5
		fax3, fax4                    = 3, 4
		separatePlanes, straightAlpha = 2, 2
	)
	d, decode := firstDirectory(data), tiff.Decode
	switch page := d.following(data); {
	case d.next != 0 && page.number(tagWidth) == d.number(tagWidth) && page.number(tagHeight) == d.number(tagHeight): // a smaller one is a preview
		return file{}, errors.New("it has several pages: save the one that matters as PNG")
	case d.number(tagPlanar) == separatePlanes && cmp.Or(d.number(tagSamples), 1) > 1:
		return file{}, errors.New("its colours lie in separate planes: save it as PNG")
	case d.number(tagPhotometric) == blackIsZero && (d.number(tagCompression) == fax3 || d.number(tagCompression) == fax4):
		decode = decodeNegative // the library takes every fax for ink on paper
	case d.number(tagPhotometric) == inks && d.number(tagSamples) == 4: // the library reads four inks only as RGBA
		d.set(tagPhotometric, rgb)
		d.set(tagExtraSamples, straightAlpha)
		data, decode = d.appendedTo(data), decodeInks
	}
	f, err := openWith(data, tiff.DecodeConfig, decode)
	f.orientation = d.number(tagOrientation)
	return f, err
}

func decodeNegative(r io.Reader) (image.Image, error) {
	img, err := tiff.Decode(r)
	if grey, ok := img.(*image.Gray); ok {
		for i, v := range grey.Pix {
			grey.Pix[i] = ^v
		}
	}
	return img, err
}

func decodeInks(r io.Reader) (image.Image, error) {
	img, err := tiff.Decode(r)
	if inks, ok := img.(*image.NRGBA); ok {
		return (*image.CMYK)(inks), nil
	}
	return nil, cmp.Or(err, errors.New("it is 16-bit CMYK: save it as PNG"))
}
