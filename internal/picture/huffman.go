package picture

import "bytes"

// quickBits is the longest code that one look-up finds.
const quickBits = 10

// huffman is one of a JPEG's codes.
type huffman struct {
	quick   [1 << quickBits]uint16 // a code's length<<8 | its symbol; 0 for a longer code
	end     [17]int                // by length: the first code after those of that length
	offset  [17]int                // by length: from a code to its symbol's position
	symbols []byte
}

func readCodes(body []byte, into map[byte]*huffman) bool {
	for len(body) >= 17 {
		h := &huffman{symbols: body[17:]}
		code, count := 0, 0
		for length := 1; length <= 16; length++ {
			code <<= 1
			h.offset[length] = count - code
			if code+int(body[length]) > 1<<length || count+int(body[length]) > len(h.symbols) {
				return false
			}
			for range body[length] {
				for i := 0; length <= quickBits && i < 1<<(quickBits-length); i++ {
					h.quick[code<<(quickBits-length)+i] = uint16(length)<<8 | uint16(h.symbols[count])
				}
				code, count = code+1, count+1
			}
			h.end[length] = code
		}
		into[body[0]], body = h, body[17+count:]
	}
	return len(body) == 0
}

// long is quick, for the other codes. It is 0 if the bits begin with none.
func (h *huffman) long(bits uint64) uint16 {
	for length := quickBits + 1; length <= 16; length++ {
		if code := int(bits >> (64 - length)); code < h.end[length] {
			return uint16(length)<<8 | uint16(h.symbols[code+h.offset[length]])
		}
	}
	return 0
}

// bitReader holds the coded data between two restarts.
type bitReader struct {
	data []byte // padded, so that no block can run off its end
	size int    // in bytes, without the padding
	at   int    // in bits
}

// load takes the data up to the next restart, less the 0 after each 0xff, and returns how much that was.
func (r *bitReader) load(coded []byte) (taken int) {
	r.data = r.data[:0]
	for rest, more := coded, true; more; {
		var run []byte
		run, rest, more = bytes.Cut(rest, []byte{0xff})
		r.data = append(r.data, run...)
		for hasAt(rest, 0, "\xff") {
			rest = rest[1:]
		}
		if more = more && len(rest) > 0 && rest[0] == 0; more {
			r.data = append(r.data, 0xff)
		}
		rest = rest[min(1, len(rest)):]
		taken = len(coded) - len(rest)
	}
	const longestBlock = 64*4 + 8
	r.size, r.at, r.data = len(r.data), 0, append(r.data, make([]byte, longestBlock)...)
	return taken
}

// unzigzag is where each coefficient of a block lies.
var unzigzag = func() (places [64]uint8) {
	i := 0
	for diagonal := range 15 {
		for step := max(0, diagonal-7); step <= min(diagonal, 7); step++ {
			row := step
			if diagonal%2 == 0 {
				row = diagonal - step
			}
			places[i], i = uint8(8*row+diagonal-row), i+1
		}
	}
	return places
}()

// block reads the coefficients that are not zero into a block, and returns the union of their places.
func (r *bitReader) block(into *[64]int32, c *component, lastDC *int32) (filled uint8, ok bool) {
	data, at, code, quant := r.data, uint(r.at), c.dc, c.quant
	for k := 0; k < 64; k, code = k+1, c.ac {
		bits := be.Uint64(data[at>>3:]) << (at & 7)
		found := code.quick[bits>>(64-quickBits)]
		if found == 0 {
			if found = code.long(bits); found == 0 {
				r.at = int(at) + 16
				return 0, false
			}
		}
		length, zeros, size := uint(found>>8), int(found>>4&15), uint(found&15)
		at += length + size
		bits <<= length & 63
		value := int32(bits >> 1 >> (63 - size))
		value -= (1<<size - 1) &^ int32(int64(bits)>>63) // a leading 0 marks a negative number
		if k == 0 {
			*lastDC += value
			into[0] = *lastDC * quant[0]
			continue
		}
		if size == 0 && zeros != 15 { // the end of the block
			break
		}
		if k += zeros; k > 63 {
			r.at = int(at)
			return 0, false
		}
		place := unzigzag[k]
		into[place&63], filled = value*quant[k], filled|place
	}
	r.at = int(at)
	return filled, true
}
