package table

import (
	"bytes"
	"io"
)

// scanCSV takes for the delimiter the one that gives the best header.
func (f File) scanCSV(visit func(Chunk) bool) error {
	in, err := f.openText()
	if err != nil {
		return err
	}
	defer in.Close()
	var (
		seen      bytes.Buffer // what the search has read, to be read again
		best      heading
		delimiter = byte(',')
	)
	for _, candidate := range []byte(",;\t|") {
		again := io.MultiReader(bytes.NewReader(seen.Bytes()), io.TeeReader(in, &seen))
		if h := f.findHeading(csvGrid(again, candidate)); h.better(best) {
			best, delimiter = h, candidate
		}
		if best.known && !best.numbered {
			break
		}
	}
	return best.scan(csvGrid(io.MultiReader(&seen, in), delimiter), f.Only, visit)
}
