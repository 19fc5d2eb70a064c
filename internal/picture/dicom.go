package picture

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// dicom is a file with one frame.
type dicom struct {
	elements
	width, height, samples, sampleBytes int
}

func openDICOM(data []byte) (file, error) {
	e, err := readElements(data)
	if err != nil {
		return file{}, err
	}
	d := dicom{e, e.short(columnCount), e.short(rowCount), cmp.Or(e.short(samplesPerPixel), 1), e.short(bitsAllocated) / 8}
	f := file{width: d.width, height: d.height}
	switch syntax := e.text(transferSyntax); syntax {
	case "", implicitLittle, explicitLittle, deflated, explicitBig:
		f.pixels = func() (raster, error) { return d.render(d.native()) }
	case runLength:
		f.pixels = func() (raster, error) { return d.render(d.unpacked()) }
	case lossyJPEG, extendedJPEG:
		f.pixels = d.fromJPEG
	default:
		return f, fmt.Errorf("its pixels are compressed as %s: decompress it first, as with gdcmconv --raw", compressionName(syntax))
	}
	switch colours := e.text(photometric); {
	case e.decimal(frameCount, 1) > 1:
		return f, fmt.Errorf("it has %g frames: save the one that matters as a file of its own", e.decimal(frameCount, 1))
	case d.sampleBytes != 1 && d.sampleBytes != 2:
		return f, fmt.Errorf("it has %d-bit samples, and only 8 and 16 are read", e.short(bitsAllocated))
	case d.samples == 1 && slices.Contains([]string{"MONOCHROME1", "MONOCHROME2", "PALETTE COLOR"}, colours):
	case d.samples == 3 && slices.Contains([]string{"RGB", "YBR_FULL", "YBR_FULL_422"}, colours):
	default:
		return f, fmt.Errorf("its colours are %.20q, with %d samples to a pixel: save it as PNG", colours, d.samples)
	}
	return f, nil
}

func compressionName(syntax string) string {
	switch strings.TrimPrefix(syntax, implicitLittle+".4.") {
	case "57", "70":
		return "lossless JPEG"
	case "80", "81":
		return "JPEG-LS"
	case "90", "91", "92", "93", "201", "202", "203":
		return "JPEG 2000"
	}
	return fmt.Sprintf("%.64q", syntax)
}

// native returns the samples of uncompressed data, a pixel at a time.
func (d dicom) native() ([]uint16, error) {
	data, pixels := d.values[pixelData], d.width*d.height
	place := func(i int) int { return i }
	switch {
	case d.samples == 3 && d.short(planarOrder) == 1:
		place = func(i int) int { return i%3*pixels + i/3 }
	case d.text(photometric) == "YBR_FULL_422" && len(data) < 3*pixels*d.sampleBytes: // Y Y Cb Cr
		place = func(i int) int { return i/6*4 + [6]int{0, 2, 3, 1, 2, 3}[i%6] }
	}
	if len(data) < (place(pixels*d.samples-1)+1)*d.sampleBytes {
		return nil, errCutShort
	}
	samples := make([]uint16, pixels*d.samples)
	for i := range samples {
		switch at := place(i); {
		case d.sampleBytes == 2:
			samples[i] = d.order.Uint16(data[2*at:])
		case d.wordOrder:
			samples[i] = uint16(data[at^1])
		default:
			samples[i] = uint16(data[at])
		}
	}
	return samples, nil
}

// unpacked is native, for run-length data: a segment for each byte of each sample, the high one first.
func (d dicom) unpacked() ([]uint16, error) {
	data, err := d.frame()
	if err != nil || len(data) < 64 {
		return nil, cmp.Or(err, errCutShort)
	}
	samples := make([]uint16, d.width*d.height*d.samples)
	for segment := range d.samples * d.sampleBytes {
		runs := data[min(int(le.Uint32(data[4+4*segment:])), len(data)):]
		for at := segment / d.sampleBytes; at < len(samples); {
			if len(runs) < 2 || int(int8(runs[0]))+2 > len(runs) {
				return nil, errCutShort
			}
			count, step, taken := int(runs[0])+1, 1, int(runs[0])+2 // so many bytes as they are
			switch {
			case runs[0] == 128:
				count, taken = 0, 1
			case runs[0] > 128: // one byte, repeated
				count, step, taken = 257-int(runs[0]), 0, 2
			}
			for i := 0; i < count && at < len(samples); i, at = i+1, at+d.samples {
				samples[at] = samples[at]<<8 | uint16(runs[1+i*step])
			}
			runs = runs[taken:]
		}
	}
	return samples, nil
}

func (d dicom) fromJPEG() (raster, error) {
	data, err := d.frame()
	if err != nil {
		return raster{}, err
	}
	if d.text(photometric) == "RGB" && hasAt(data, 0, jpegMagic) { // which the JPEG data itself often fails to say
		data = slices.Concat([]byte("\xff\xd8\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"), data[2:])
	}
	f, err := openJPEG(data)
	if err != nil || f.width != d.width || f.height != d.height {
		return raster{}, cmp.Or(err, errors.New("its JPEG data is not of the size that it states"))
	}
	r, err := f.pixels()
	if err != nil || d.samples > 1 || r.depth > 1 {
		return r, err
	}
	samples := make([]uint16, len(r.pix))
	for i, v := range r.pix {
		samples[i] = uint16(v)
	}
	return d.render(samples, nil)
}

// render shows samples as a viewer would.
func (d dicom) render(samples []uint16, err error) (raster, error) {
	switch {
	case err != nil:
		return raster{}, err
	case d.text(photometric) == "PALETTE COLOR":
		return d.fromPalette(samples)
	}
	levels := d.levels(samples)
	if d.samples == 1 {
		r := newRaster(d.width, d.height, 1)
		for i, v := range samples {
			r.pix[i] = levels[v]
		}
		return r, nil
	}
	r := newRaster(d.width, d.height, 4)
	for i := range d.width * d.height {
		copy(r.pix[4*i:], []byte{levels[samples[3*i]], levels[samples[3*i+1]], levels[samples[3*i+2]], 255})
	}
	if d.text(photometric) != "RGB" {
		return r.fromYBR(), nil
	}
	return r, nil
}

func (d dicom) fromPalette(samples []uint16) (raster, error) {
	r := newRaster(d.width, d.height, 4)
	for channel := range uint32(3) {
		shape, table := d.values[redPaletteShape+channel], d.values[redPalette+channel]
		if len(shape) != 6 || len(table) < 2 || d.order.Uint16(shape[4:]) != 16 {
			return r, errors.New("its palette is not a plain one of 16 bits: save it as PNG")
		}
		for i, v := range samples {
			entry := min(max(int(v)-int(d.order.Uint16(shape[2:])), 0), len(table)/2-1)
			r.pix[4*i+int(channel)], r.pix[4*i+3] = byte(d.order.Uint16(table[2*entry:])>>8), 255
		}
	}
	return r, nil
}

// levels gives the grey level of each sample: through the rescale, and then the first window.
// With no window, or one that would show nothing, it spans the image's real range.
func (d dicom) levels(samples []uint16) *[1 << 16]byte {
	unused := 16 - min(cmp.Or(d.short(bitsStored), 16), 8*d.sampleBytes) // these may hold an overlay
	signed, slope, offset := d.short(signedPixels) == 1, cmp.Or(d.decimal(rescaleSlope, 1), 1), d.decimal(rescaleOffset, 0)
	value := func(sample uint16) float64 {
		if signed {
			return float64(int16(sample<<unused)>>unused)*slope + offset
		}
		return float64(sample<<unused>>unused)*slope + offset
	}
	var present [1 << 16]bool
	for _, v := range samples {
		present[v] = true
	}
	low, high := math.Inf(1), math.Inf(-1)
	for v, is := range present {
		if is {
			low, high = min(low, value(uint16(v))), max(high, value(uint16(v)))
		}
	}
	shade := d.window()
	if shade == nil || low < high && shade(low) == shade(high) {
		if low == high || unused == 8 && !signed && slope == 1 && offset == 0 { // plain bytes stay as they are
			low, high = offset, offset+slope*float64(uint16(0xffff)>>unused)
		}
		shade = ramp(low, high)
	}
	levels, inverted := new([1 << 16]byte), d.text(photometric) == "MONOCHROME1"
	for v, is := range present {
		if is {
			if levels[v] = byte(255*shade(value(uint16(v))) + 0.5); inverted {
				levels[v] = 255 - levels[v]
			}
		}
	}
	return levels
}

// window is the VOI function of the standard's part 3, C.11.2, from 0 to 1, or nil.
func (d dicom) window() func(float64) float64 {
	centre, width := d.decimal(windowCentre, math.NaN()), d.decimal(windowWidth, 0)
	switch {
	case math.IsNaN(centre) || !(width > 0) || d.samples > 1 || len(d.values[modalityTable]) > 0: // it is then in the table's units
		return nil
	case d.text(windowFunction) == "SIGMOID":
		return func(v float64) float64 { return 1 / (1 + math.Exp(-4*(v-centre)/width)) }
	case d.text(windowFunction) == "LINEAR_EXACT" || width <= 1:
		return ramp(centre-width/2, centre+width/2)
	}
	return ramp(centre-width/2, centre+width/2-1)
}

func ramp(black, white float64) func(float64) float64 {
	return func(v float64) float64 { return min(max((v-black)/(white-black), 0), 1) }
}
