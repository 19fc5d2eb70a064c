package picture

import (
	"bytes"
	"errors"
	"image/jpeg"
	"slices"
)

// JPEG's markers.
const (
	baselineFrame    = 0xc0
	progressiveFrame = 0xc2
	huffmanTables    = 0xc4
	firstRestart     = 0xd0
	startOfImage     = 0xd8
	endOfImage       = 0xd9
	startOfScan      = 0xda
	quantTables      = 0xdb
	restartInterval  = 0xdd
	jfifSegment      = 0xe0
	exifSegment      = 0xe1
	adobeSegment     = 0xee
)

// maxScans bounds the work in a progressive file, as each scan visits every block. Ten is usual.
const maxScans = 100

type segment struct {
	marker byte
	body   []byte
	coded  []byte // what follows the header of a scan
}

// jpegFile is the segments that hold a JPEG's pixels.
type jpegFile struct {
	segments []segment
	frame    segment
	scans    int
}

func openJPEG(data []byte) (file, error) {
	var j jpegFile
	var orientation int
	jfif, adobeRGB := false, false
	all, err := splitJPEG(data)
	if err != nil {
		return file{}, err
	}
	for _, s := range all {
		switch {
		case s.marker == jfifSegment && hasAt(s.body, 0, "JFIF\x00"):
			jfif = true
		case s.marker == exifSegment && hasAt(s.body, 0, exifMagic) && orientation == 0:
			orientation = orientationIn(s.body)
		case s.marker == adobeSegment && hasAt(s.body, 0, "Adobe") && len(s.body) >= 12:
			adobeRGB = s.body[11] == 0
		case s.marker == startOfScan:
			j.scans++
			fallthrough
		case s.marker == huffmanTables, s.marker == quantTables, s.marker == restartInterval:
			j.segments = append(j.segments, s)
		case s.marker&0xf0 == baselineFrame && j.frame.body == nil:
			j.frame, j.segments = s, append(j.segments, s)
		}
	}
	switch {
	case j.scans == 0 || len(j.frame.body) < 9:
		return file{}, errCutShort
	case j.frame.marker > progressiveFrame || j.frame.body[0] != 8:
		return file{}, errors.New("it is 12-bit, lossless or arithmetic-coded JPEG: save it as PNG")
	case j.scans > maxScans:
		return file{}, bad("the JPEG file has %d scans, and the limit is %d", j.scans, maxScans)
	}
	components := j.frame.body[5]
	if components > 3 || components == 3 && !jfif && (adobeRGB || hasAt(j.frame.body, 6, "R")) { // CMYK or RGB
		f, err := openWith(data, jpeg.DecodeConfig, jpeg.Decode)
		f.orientation = orientation
		return f, err
	}
	f, err := j.open()
	f.orientation = orientation
	return f, err
}

// open reads a grey or YCbCr file.
func (j jpegFile) open() (file, error) {
	if b, ok := newBaseline(j); ok {
		return file{width: b.width, height: b.height, pixels: b.pixels, bare: func() ([]byte, error) {
			used, err := b.scan(false)
			if err != nil {
				return nil, err
			}
			j.segments = j.segments[:slices.IndexFunc(j.segments, func(s segment) bool { return s.marker == startOfScan })+1]
			j.segments[len(j.segments)-1].coded = b.coded[:used]
			return j.file(), nil
		}}, nil
	}
	bare := j.file()
	f, err := openWith(bare, jpeg.DecodeConfig, jpeg.Decode)
	f.bare = func() ([]byte, error) {
		_, err := jpeg.Decode(bytes.NewReader(bare))
		return bare, err
	}
	return f, err
}

// file writes the segments after a JFIF header that says nothing but "YCbCr".
func (j jpegFile) file() []byte {
	parts := [][]byte{[]byte("\xff\xd8\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00")}
	for _, s := range j.segments {
		parts = append(parts, be.AppendUint16([]byte{0xff, s.marker}, uint16(len(s.body)+2)), s.body, s.coded)
	}
	return slices.Concat(append(parts, []byte{0xff, endOfImage})...)
}

// maxSegments bounds the memory for a file that is all headers.
const maxSegments = 1 << 16

// splitJPEG stops at the end of the first image. What is cut short is found when it is decoded.
func splitJPEG(data []byte) (segments []segment, err error) {
	for data = data[nextMarker(data):]; len(data) >= 4 && data[1] != endOfImage; data = data[nextMarker(data):] {
		if data[1] == startOfImage {
			data = data[2:]
			continue
		}
		end := 2 + int(be.Uint16(data[2:]))
		if end < 4 || end > len(data) {
			return nil, errCutShort
		}
		s := segment{marker: data[1], body: data[4:end]}
		if data = data[end:]; s.marker == startOfScan {
			s.coded = data[:nextMarker(data)]
			data = data[len(s.coded):]
		}
		if segments = append(segments, s); len(segments) > maxSegments {
			return nil, bad("the JPEG file has over %d segments", maxSegments)
		}
	}
	return segments, nil
}

// nextMarker passes over coded data, in which 0xff is followed by 0 or a restart.
func nextMarker(data []byte) int {
	for at := 0; ; {
		i := bytes.IndexByte(data[at:], 0xff)
		if i < 0 {
			return len(data)
		}
		for at += i; at < len(data) && data[at] == 0xff; { // more than one is padding
			at++
		}
		if at == len(data) || data[at] != 0 && data[at]&^7 != firstRestart {
			return at - 1
		}
	}
}
