package picture

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
)

// baseline is the common kind of JPEG: one scan, of grey or of YCbCr with chroma at
// full or half size. It is decoded here because package jpeg takes several times as
// long as Pillow and gives other pixels; this gives the same.
type baseline struct {
	width, height int
	components    []component
	interval      int // units between restarts; 0 for none
	coded         []byte
}

type component struct {
	across, down int // blocks in a unit
	quant        *[64]int32
	dc, ac       *huffman
	plane        []byte
	stride       int
}

// newBaseline declines any other kind, and broken headers, which package jpeg will name.
func newBaseline(j jpegFile) (b *baseline, ok bool) {
	frame := j.frame.body
	count := int(frame[5])
	if j.frame.marker == progressiveFrame || j.scans != 1 || count != 1 && count != 3 || len(frame) != 6+3*count {
		return nil, false
	}
	b = &baseline{height: int(be.Uint16(frame[1:])), width: int(be.Uint16(frame[3:]))}
	quants, codes := map[byte]*[64]int32{}, map[byte]*huffman{}
	at := slices.IndexFunc(j.segments, func(s segment) bool { return s.marker == startOfScan })
	for _, s := range j.segments[:at] {
		switch {
		case s.marker == quantTables && !readQuants(s.body, quants), s.marker == huffmanTables && !readCodes(s.body, codes),
			s.marker == restartInterval && len(s.body) != 2:
			return nil, false
		case s.marker == restartInterval:
			b.interval = int(be.Uint16(s.body))
		}
	}
	scan := j.segments[at].body
	if b.coded = j.segments[at].coded; len(scan) != 4+2*count {
		return nil, false
	}
	for i := range count {
		id, sampling, tables := frame[6+3*i], int(frame[7+3*i]), scan[2+2*i]
		if count == 1 && (sampling == 0x21 || sampling == 0x12 || sampling == 0x22) { // it means nothing with no chroma
			sampling = 0x11
		}
		c := component{across: sampling >> 4, down: sampling & 15, quant: quants[frame[8+3*i]], dc: codes[tables>>4], ac: codes[0x10|tables&15]}
		usual := sampling == 0x11 || i == 0 && (sampling == 0x21 || sampling == 0x12 || sampling == 0x22)
		if !usual || id != scan[1+2*i] || c.quant == nil || c.dc == nil || c.ac == nil {
			return nil, false
		}
		b.components = append(b.components, c)
	}
	return b, true
}

// readQuants leaves each table in zigzag order.
func readQuants(body []byte, into map[byte]*[64]int32) bool {
	for ; len(body) >= 65 && body[0] < 4; body = body[65:] { // larger ids mark 16-bit tables, which are rare
		table := new([64]int32)
		for i := range table {
			table[i] = int32(body[1+i])
		}
		into[body[0]] = table
	}
	return len(body) == 0
}

func (b *baseline) pixels() (raster, error) {
	if _, err := b.scan(true); err != nil {
		return raster{}, err
	}
	y := b.components[0]
	if len(b.components) == 1 {
		return cropped(y.plane, y.stride, b.width, b.height), nil
	}
	cb, cr := b.components[1], b.components[2]
	return planes{b.width, b.height, y.plane, cb.plane, cr.plane, y.stride, cb.stride, y.across == 2, y.down == 2}.rgb(fullRange), nil
}

var errBadCode = errors.New("its compressed data is damaged")

// scan reads every block, paints it if asked to, and returns how many coded bytes they took.
func (b *baseline) scan(paint bool) (used int, err error) {
	luma := b.components[0]
	columns, rows := (b.width+8*luma.across-1)/(8*luma.across), (b.height+8*luma.down-1)/(8*luma.down)
	for i := range b.components {
		if c := &b.components[i]; paint {
			c.stride = 8 * c.across * columns
			c.plane = make([]byte, c.stride*8*c.down*rows)
		}
	}
	var (
		bits     bitReader
		block    [64]int32
		lastDC   [3]int32
		next     int // in coded, where the next interval starts
		interval = cmp.Or(b.interval, columns*rows)
	)
	for unit := range columns * rows {
		if unit%interval == 0 {
			used, lastDC = next, [3]int32{}
			next += bits.load(b.coded[next:])
		}
		for i := range b.components {
			c := &b.components[i]
			for n := range c.across * c.down {
				filled, ok := bits.block(&block, c, &lastDC[i])
				switch {
				case bits.at > 8*bits.size:
					return 0, errCutShort
				case !ok:
					return 0, errBadCode
				case paint:
					x, y := unit%columns*c.across+n&(c.across-1), unit/columns*c.down+n>>(c.across-1)
					inverseDCT(c.plane[8*(y*c.stride+x):], c.stride, &block, filled)
				}
			}
		}
	}
	return len(b.coded) - len(skipCoded(b.coded[used:], (bits.at+7)/8)), nil
}

// skipCoded passes over n bytes of data, in which 0xff is written as any number of them and a 0.
func skipCoded(coded []byte, n int) []byte {
	for {
		plain := bytes.IndexByte(coded[:min(n, len(coded))], 0xff)
		if plain < 0 {
			return coded[min(n, len(coded)):]
		}
		for coded, n = coded[plain:], n-plain-1; hasAt(coded, 0, "\xff"); {
			coded = coded[1:]
		}
		coded = coded[min(1, len(coded)):]
	}
}
