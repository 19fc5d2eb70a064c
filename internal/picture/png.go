package picture

import (
	"bytes"
	"errors"
	"hash/crc32"
	"image/png"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"
)

// plainPNG is 8-bit grey or RGB, not interlaced and opaque, as every stored PNG is.
// It is read here, at twice the speed of package png, which reads the others.
type plainPNG struct {
	width, height, channels int
	compressed              []byte
}

const greyPNG, colourPNG = 0, 2

func openPNG(data []byte) (file, error) {
	f, err := openWith(data, png.DecodeConfig, png.Decode)
	if err != nil {
		return f, err
	}
	p := plainPNG{width: f.width, height: f.height, compressed: make([]byte, 0, len(data))}
	for rest := data[len(pngMagic):]; len(rest) >= 12 && !hasAt(rest, 4, "IEND"); {
		end := 8 + int(be.Uint32(rest))
		if end+4 > len(rest) {
			return f, errCutShort
		}
		switch body := rest[8:end]; string(rest[4:8]) {
		case "IHDR":
			if bits, colour, interlaced := body[8], body[9], body[12] != 0; bits == 8 && !interlaced && (colour == greyPNG || colour == colourPNG) {
				p.channels = 1 + int(colour)
			}
		case "tRNS":
			p.channels = 0
		case "eXIf":
			f.orientation = orientationIn(body)
		case "IDAT":
			p.compressed = append(p.compressed, body...)
		}
		rest = rest[end+4:]
	}
	if p.channels > 0 {
		f.pixels, f.bare = p.pixels, p.bare
	}
	return f, nil
}

// inflate passes on each row with its filter, and returns how many compressed bytes they took.
func (p plainPNG) inflate(visit func(y int, filter byte, row []byte)) (used int, err error) {
	source := bytes.NewReader(p.compressed)
	inflated, err := zlib.NewReader(source)
	if err != nil {
		return 0, err
	}
	line := make([]byte, 1+p.width*p.channels)
	for y := range p.height {
		if _, err := io.ReadFull(inflated, line); err != nil {
			return 0, err
		}
		if line[0] > paethFilter {
			return 0, errors.New("a row has an unknown filter")
		}
		visit(y, line[0], line[1:])
	}
	switch _, err := io.ReadFull(inflated, line[:1]); { // this checks the sum
	case err == nil:
		return 0, errors.New("it has more pixels than its header says")
	case err != io.EOF:
		return 0, err
	}
	return len(p.compressed) - source.Len(), nil
}

func (p plainPNG) bare() ([]byte, error) {
	used, err := p.inflate(func(int, byte, []byte) {})
	if err != nil {
		return nil, err
	}
	p.compressed = p.compressed[:used]
	return p.file(), nil
}

func (p plainPNG) pixels() (raster, error) {
	r := newRaster(p.width, p.height, 1+3*(p.channels/3))
	above := make([]byte, p.width*p.channels)
	_, err := p.inflate(func(y int, filter byte, row []byte) {
		unfilter(filter, row, above, p.channels)
		copy(above, row)
		if p.channels == 1 {
			copy(r.row(y), row)
			return
		}
		for out := r.row(y); len(row) >= 3 && len(out) >= 4; row, out = row[3:], out[4:] {
			*(*[4]byte)(out) = [4]byte{row[0], row[1], row[2], 255}
		}
	})
	return r, err
}

const upFilter, averageFilter, paethFilter = 2, 3, 4 // 1 adds the pixel to the left

func unfilter(filter byte, row, above []byte, channels int) {
	above = above[:len(row)]
	switch {
	case filter == upFilter:
		for i, up := range above {
			row[i] += up
		}
	case filter == paethFilter && channels == 3: // three chains at once hide each other's latency
		var r, g, b, cornerR, cornerG, cornerB int32
		for ; len(row) >= 3 && len(above) >= 3; row, above = row[3:], above[3:] {
			upR, upG, upB := int32(above[0]), int32(above[1]), int32(above[2])
			r = (int32(row[0]) + paeth(r, upR, cornerR)) & 255
			g = (int32(row[1]) + paeth(g, upG, cornerG)) & 255
			b = (int32(row[2]) + paeth(b, upB, cornerB)) & 255
			row[0], row[1], row[2], cornerR, cornerG, cornerB = byte(r), byte(g), byte(b), upR, upG, upB
		}
	case filter == paethFilter:
		var left, corner int32
		for i, up := range above {
			left, corner = (int32(row[i])+paeth(left, int32(up), corner))&255, int32(up)
			row[i] = byte(left)
		}
	case filter != 0:
		for first := range channels {
			var left byte
			for i := first; i < len(row); i += channels {
				if filter == averageFilter {
					left = byte((int(left) + int(above[i])) / 2)
				}
				left += row[i]
				row[i] = left
			}
		}
	}
}

// paeth is the neighbour nearest to left+up-corner, found with no branch to mispredict.
func paeth(left, up, corner int32) int32 {
	threshold, low, high := 3*corner-left-up, min(left, up), max(left, up)
	if high <= threshold {
		corner = low
	}
	if threshold <= low {
		corner = high
	}
	return corner
}

func (p plainPNG) file() []byte {
	data := append(make([]byte, 0, len(p.compressed)+64), pngMagic...)
	add := func(name string, body []byte) {
		data = append(append(be.AppendUint32(data, uint32(len(body))), name...), body...)
		data = be.AppendUint32(data, crc32.ChecksumIEEE(data[len(data)-len(body)-len(name):]))
	}
	add("IHDR", append(be.AppendUint32(be.AppendUint32(nil, uint32(p.width)), uint32(p.height)), 8, byte(p.channels-1), 0, 0, 0))
	add("IDAT", p.compressed)
	add("IEND", nil)
	return data
}

// png encodes with the one filter that is quick to apply and to undo.
func (r raster) png() []byte {
	p := plainPNG{width: r.width, height: r.height, channels: min(r.depth, 3)}
	var compressed bytes.Buffer
	deflate := zlib.NewWriter(&compressed)
	above := make([]byte, r.width*r.depth)
	line := slices.Grow([]byte{upFilter}, len(above))
	for y := range r.height {
		line = line[:1]
		for i, v := range r.row(y) {
			if r.depth == 1 || i%4 != 3 {
				line = append(line, v-above[i])
			}
		}
		above = r.row(y)
		_, _ = deflate.Write(line) // to memory
	}
	_ = deflate.Close()
	p.compressed = compressed.Bytes()
	return p.file()
}
