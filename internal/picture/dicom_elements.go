package picture

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/flate"
)

const dicomPreamble = 128

// DICOM's tags.
const (
	transferSyntax  = 0x0002_0010
	samplesPerPixel = 0x0028_0002
	photometric     = 0x0028_0004
	planarOrder     = 0x0028_0006
	frameCount      = 0x0028_0008
	rowCount        = 0x0028_0010
	columnCount     = 0x0028_0011
	bitsAllocated   = 0x0028_0100
	bitsStored      = 0x0028_0101
	highBit         = 0x0028_0102
	signedPixels    = 0x0028_0103
	paddingValue    = 0x0028_0120
	paddingLimit    = 0x0028_0121
	windowCentre    = 0x0028_1050
	windowWidth     = 0x0028_1051
	rescaleOffset   = 0x0028_1052
	rescaleSlope    = 0x0028_1053
	windowFunction  = 0x0028_1056
	redPaletteShape = 0x0028_1101
	redPalette      = 0x0028_1201
	modalityTable   = 0x0028_3000
	tableShape      = 0x0028_3002
	tableData       = 0x0028_3006
	windowTable     = 0x0028_3010
	frameWindow     = 0x0028_9132
	frameRescale    = 0x0028_9145
	presentation    = 0x2050_0020
	sharedGroups    = 0x5200_9229
	frameGroups     = 0x5200_9230
	pixelData       = 0x7fe0_0010
	endOfItem       = 0xfffe_e00d
	endOfSequence   = 0xfffe_e0dd
)

// Transfer syntaxes.
const (
	implicitLittle = "1.2.840.10008.1.2"
	explicitLittle = implicitLittle + ".1"
	deflated       = explicitLittle + ".99"
	explicitBig    = implicitLittle + ".2"
	runLength      = implicitLittle + ".5"
	lossyJPEG      = implicitLittle + ".4.50"
	extendedJPEG   = implicitLittle + ".4.51"
)

// elements are the few values of a DICOM file, or of an item in it, that decide its pixels. They are
// slices of the file: a general parser would allocate whatever length a damaged one claims.
type elements struct {
	order     byteOrder
	values    map[uint32][]byte
	wordOrder bool // 8-bit pixels lie in big-endian words
}

func (e elements) text(tag uint32) string {
	first, _, _ := strings.Cut(string(e.values[tag]), `\`)
	return strings.Trim(first, " \x00")
}

func (e elements) decimal(tag uint32, otherwise float64) float64 {
	if v, err := strconv.ParseFloat(e.text(tag), 64); err == nil && math.Abs(v) <= math.MaxFloat32 { // NaN would turn every pixel black
		return v
	}
	return otherwise
}

func (e elements) short(tag uint32) int {
	if len(e.values[tag]) < 2 {
		return 0
	}
	return int(e.order.Uint16(e.values[tag]))
}

// elementReader walks the elements of a file.
type elementReader struct {
	rest     []byte
	order    byteOrder
	implicit bool
	vr       string // of the last header
}

func readElements(data []byte) (elements, error) {
	e := elements{order: le, values: map[uint32][]byte{}}
	r := elementReader{rest: data[dicomPreamble+4:], order: le}
	for hasAt(r.rest, 0, "\x02\x00") {
		tag, value, err := r.next(0)
		if err != nil {
			return e, err
		}
		e.values[tag] = value
	}
	switch e.text(transferSyntax) {
	case explicitBig:
		e.order, r.order = be, be
	case deflated:
		var err error
		if r.rest, err = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(r.rest)), MaxBytes+1)); err != nil {
			return e, err
		}
		if len(r.rest) > MaxBytes {
			return e, bad("the file inflates to more than the limit of %d MiB", MaxBytes>>20)
		}
	}
	if err := e.collect(r.rest); err != nil {
		return e, err
	}
	if _, has := e.values[pixelData]; !has {
		return e, errors.New("it holds no image")
	}
	return e, e.hoistGroups()
}

// isImplicit goes by the first element, since some files are not what their syntax says.
func isImplicit(data []byte) bool { return len(data) >= 6 && (data[4]-'A' >= 26 || data[5]-'A' >= 26) }

// collect reads elements as far as the pixels.
func (e *elements) collect(data []byte) error {
	for r := (elementReader{rest: data, order: e.order, implicit: isImplicit(data)}); len(r.rest) > 0; {
		switch tag, value, err := r.next(0); {
		case err != nil:
			return err
		case tag == pixelData:
			e.values[tag], e.wordOrder = value, r.order == byteOrder(be) && r.vr == "OW"
			return nil
		case tag>>16 == rowCount>>16, tag == presentation, tag == sharedGroups, tag == frameGroups:
			e.values[tag] = value
		}
	}
	return nil
}

// item returns the first item of a sequence. If there is none, it has no values.
func (e elements) item(tag uint32) (elements, error) {
	const header = 8
	item, sequence := elements{order: e.order, values: map[uint32][]byte{}}, e.values[tag]
	if len(sequence) <= header {
		return item, nil
	}
	r := elementReader{rest: sequence, order: e.order, implicit: isImplicit(sequence[header:])}
	_, body, err := r.next(0)
	return item, cmp.Or(err, item.collect(body))
}

// hoistGroups puts the rescale and window of an enhanced image where others have theirs.
func (e elements) hoistGroups() error {
	for _, tag := range []uint32{sharedGroups, frameGroups} {
		groups, err := e.item(tag)
		if err != nil {
			return err
		}
		for _, tag := range []uint32{frameRescale, frameWindow} {
			group, err := groups.item(tag)
			if err != nil {
				return err
			}
			maps.Copy(e.values, group.values)
		}
	}
	return nil
}

const maxNesting = 64

// longTypes are the value representations whose length takes four bytes.
var longTypes = strings.Fields("OB OD OF OL OV OW SQ SV UC UN UR UT UV")

// next returns an element's value. One of undefined length runs to its delimiter.
func (r *elementReader) next(depth int) (tag uint32, value []byte, err error) {
	if len(r.rest) < 8 {
		return 0, nil, errCutShort
	}
	tag, r.vr = uint32(r.order.Uint16(r.rest))<<16|uint32(r.order.Uint16(r.rest[2:])), string(r.rest[4:6])
	header, length := 8, r.order.Uint32(r.rest[4:])
	switch {
	case r.implicit || tag>>16 == endOfItem>>16:
		r.vr = ""
	case !slices.Contains(longTypes, r.vr):
		length = uint32(r.order.Uint16(r.rest[6:]))
	case len(r.rest) < 12:
		return 0, nil, errCutShort
	default:
		header, length = 12, r.order.Uint32(r.rest[8:])
	}
	if r.rest = r.rest[header:]; length != 0xffffffff {
		if int(length) > len(r.rest) {
			return 0, nil, errCutShort
		}
		value, r.rest = r.rest[:length], r.rest[length:]
		return tag, value, nil
	}
	if depth == maxNesting {
		return 0, nil, bad("the DICOM file nests deeper than the limit of %d", maxNesting)
	}
	inner := elementReader{rest: r.rest, order: r.order, implicit: r.implicit || r.vr == "UN"}
	for {
		value = r.rest[:len(r.rest)-len(inner.rest)]
		if last, _, err := inner.next(depth + 1); err != nil || last == endOfItem || last == endOfSequence {
			r.rest = inner.rest
			return tag, value, err
		}
	}
}

// frame joins the fragments of compressed pixel data. The first item is a table of offsets.
func (e elements) frame() (joined []byte, err error) {
	r := elementReader{rest: e.values[pixelData], order: le}
	for first := true; len(r.rest) > 0; first = false {
		_, fragment, err := r.next(0)
		if err != nil {
			return nil, err
		}
		if !first {
			joined = append(joined, fragment...)
		}
	}
	return joined, nil
}
