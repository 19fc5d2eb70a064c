package picture

import (
	"cmp"
	"errors"
	"math"
	"math/bits"
	"slices"
)

// levels gives the grey level of each sample, by the steps of the standard's part 3, C.11.
// With no window, or one that would show nothing, it spans the image's real range.
func (d dicom) levels(samples []uint16) (*[1 << 16]byte, error) {
	layout := d.layout()
	measure, err := d.modality(layout.signed)
	if err != nil {
		return nil, err
	}
	least, most := layout.span()
	shade, err := d.window(min(measure(least), measure(most)) < 0)
	if err != nil {
		return nil, err
	}
	present := distinct(samples)
	var all, unpadded []float64
	from, to := d.padding(layout.signed)
	for _, sample := range present {
		v := layout.value(sample)
		if all = append(all, measure(v)); v < from || v > to {
			unpadded = append(unpadded, measure(v))
		}
	}
	if len(unpadded) < 2 {
		unpadded = all
	}
	if low, high := slices.Min(unpadded), slices.Max(unpadded); shade == nil || low < high && shade(low) == shade(high) {
		if plain := measure(least) == 0 && measure(most) == 255; plain || low == high {
			low, high = measure(least), measure(most)
		}
		shade = ramp(low, high)
	}
	levels, inverted := new([1 << 16]byte), d.text(photometric) == "MONOCHROME1" || d.text(presentation) == "INVERSE"
	for i, sample := range present {
		if levels[sample] = byte(255*shade(all[i]) + 0.5); inverted {
			levels[sample] = 255 - levels[sample]
		}
	}
	return levels, nil
}

func distinct(samples []uint16) (present []uint16) {
	var met [1 << 16]bool
	for _, v := range samples {
		if !met[v] {
			met[v], present = true, append(present, v)
		}
	}
	return present
}

// sampleLayout is where a value lies in its sample. The other bits may hold an overlay.
type sampleLayout struct {
	bits, above int
	signed      bool
}

func (d dicom) layout() sampleLayout {
	l := sampleLayout{bits: min(cmp.Or(d.short(bitsStored), 16), 8*d.sampleBytes), signed: d.short(signedPixels) == 1}
	if d.short(highBit) != 15 || d.sampleBytes == 1 { // a few old devices fill a word from the top
		l.above = 16 - l.bits
	}
	return l
}

func (l sampleLayout) value(sample uint16) int {
	return number(sample<<l.above, l.signed) >> (16 - l.bits)
}

func (l sampleLayout) span() (least, most int) {
	if l.signed {
		least = -1 << (l.bits - 1)
	}
	return least, least + 1<<l.bits - 1
}

func number(word uint16, signed bool) int {
	if signed {
		return int(int16(word))
	}
	return int(word)
}

// padding is the values, if any, that fill the frame around a scan.
func (d dicom) padding(signed bool) (from, to int) {
	if len(d.values[paddingValue]) == 0 {
		return 1, 0
	}
	value := number(uint16(d.short(paddingValue)), signed)
	if len(d.values[paddingLimit]) == 0 {
		return value, value
	}
	limit := number(uint16(d.short(paddingLimit)), signed)
	return min(value, limit), max(value, limit)
}

// modality turns a stored value into the device's units: by its table, or else its rescale.
func (d dicom) modality(signed bool) (func(int) float64, error) {
	t, err := d.tableIn(modalityTable, signed)
	if t.entries != nil {
		return func(v int) float64 { return float64(t.at(v)) }, nil
	}
	slope, offset := cmp.Or(d.decimal(rescaleSlope, 1), 1), d.decimal(rescaleOffset, 0)
	return func(v int) float64 { return float64(v)*slope + offset }, err
}

// window turns those units into a shade from 0 to 1: by the first table, or else the
// first window. It is nil if there is neither.
func (d dicom) window(signed bool) (func(float64) float64, error) {
	t, err := d.tableIn(windowTable, signed)
	centre, width := d.decimal(windowCentre, math.NaN()), d.decimal(windowWidth, 0)
	switch {
	case err != nil || d.samples > 1:
		return nil, err
	case t.entries != nil:
		white := float64(t.white())
		return func(v float64) float64 { return float64(t.at(int(math.Round(v)))) / white }, nil
	case math.IsNaN(centre) || !(width > 0):
		return nil, nil
	case d.text(windowFunction) == "SIGMOID":
		return func(v float64) float64 { return 1 / (1 + math.Exp(-4*(v-centre)/width)) }, nil
	case d.text(windowFunction) == "LINEAR_EXACT" || width <= 1:
		return ramp(centre-width/2, centre+width/2), nil
	}
	return ramp(centre-width/2, centre+width/2-1), nil
}

func ramp(black, white float64) func(float64) float64 {
	return func(v float64) float64 { return min(max((v-black)/(white-black), 0), 1) }
}

// table is a look-up table. Values beyond its ends get the entries there.
type table struct {
	first   int
	entries []uint16
}

func (t table) at(v int) uint16 { return t.entries[min(max(v-t.first, 0), len(t.entries)-1)] }

// white goes by the bits in use, since devices often misstate a table's depth.
func (t table) white() int { return 1<<max(bits.Len16(slices.Max(t.entries)), 8) - 1 }

// tableIn reads the first table of a sequence. If there is none, it has no entries.
func (e elements) tableIn(sequence uint32, signed bool) (table, error) {
	item, err := e.item(sequence)
	if err != nil || len(item.values) == 0 {
		return table{}, err
	}
	return item.table(tableShape, tableData, signed)
}

var errBadTable = errors.New("its look-up table is damaged")

func (e elements) table(shapeTag, dataTag uint32, signed bool) (table, error) {
	shape, data := e.values[shapeTag], e.values[dataTag]
	if len(shape) != 6 {
		return table{}, errBadTable
	}
	t := table{number(e.order.Uint16(shape[2:]), signed), make([]uint16, cmp.Or(e.short(shapeTag), 1<<16))}
	for i := range t.entries {
		switch {
		case len(data) >= 2*len(t.entries):
			t.entries[i] = e.order.Uint16(data[2*i:])
		case len(data) >= len(t.entries) && e.order.Uint16(shape[4:]) == 8 && e.order == byteOrder(le):
			t.entries[i] = uint16(data[i])
		default:
			return table{}, errBadTable
		}
	}
	return t, nil
}
