package picture

import (
	"cmp"
	"errors"
	"fmt"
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
	case d.samples == 3 && colours == "RGB":
	case d.samples == 3 && d.sampleBytes == 1 && slices.Contains([]string{"YBR_FULL", "YBR_FULL_422"}, colours):
	default:
		return f, fmt.Errorf("its colours are %.20q, with %d %d-bit samples to a pixel: save it as PNG", colours, d.samples, 8*d.sampleBytes)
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
	needed := (place(pixels*d.samples-1) + 1) * d.sampleBytes
	if d.wordOrder {
		needed += needed % 2
	}
	if len(data) < needed {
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
	levels, err := d.levels(samples)
	if err != nil {
		return raster{}, err
	}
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
	var tables [3]table
	shift := 0
	for channel := range uint32(3) {
		t, err := d.table(redPaletteShape+channel, redPalette+channel, false)
		if err != nil {
			return raster{}, errors.New("its palette is not a plain one: save it as PNG")
		}
		if tables[channel] = t; t.white() > 255 {
			shift = 8
		}
	}
	r := newRaster(d.width, d.height, 4)
	for i, v := range samples {
		for channel, t := range tables {
			r.pix[4*i+channel] = byte(t.at(int(v)) >> shift)
		}
		r.pix[4*i+3] = 255
	}
	return r, nil
}
