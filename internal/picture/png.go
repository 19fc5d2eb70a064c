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
// Its compressed data can be kept as it is.
type plainPNG struct {
	width, height, channels int
	compressed              []byte
}

const (
	greyPNG, colourPNG   = 0, 2
	upFilter, lastFilter = 2, 4
)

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
			if len(rest) != len(data)-len(pngMagic) { // package png has checked only the first
				return f, errors.New("its header is out of place")
			}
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
		f.bare = p.bare
	}
	return f, nil
}

// bare checks the rows, and drops whatever follows them in the compressed data.
func (p plainPNG) bare() ([]byte, error) {
	source := bytes.NewReader(p.compressed)
	inflated, err := zlib.NewReader(source)
	if err != nil {
		return nil, err
	}
	line := make([]byte, 1+p.width*p.channels)
	for range p.height {
		if _, err := io.ReadFull(inflated, line); err != nil {
			return nil, err
		}
		if line[0] > lastFilter {
			return nil, errors.New("a row has an unknown filter")
		}
	}
	switch _, err := io.ReadFull(inflated, line[:1]); { // this checks the sum
	case err == nil:
		return nil, errors.New("it has more pixels than its header says")
	case err != io.EOF:
		return nil, err
	}
	p.compressed = p.compressed[:len(p.compressed)-source.Len()]
	return p.file(), nil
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
