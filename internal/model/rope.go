package model

import (
	"cmp"
	"fmt"
	"math"
)

// Position is where a token is in time, height and width. Text has the same
// number on all three axes.
type Position [3]int32

// At returns the position of text.
func At(n int) Position { return Position{int32(n), int32(n), int32(n)} }

// next is the position of text that follows.
func (p Position) next() int { return int(max(p[0], p[1], p[2])) + 1 }

// rope is a config's rope_parameters, or its rope_scaling.
type rope struct {
	Theta    float64 `json:"rope_theta"`
	Type     string  `json:"rope_type"`
	OldType  string  `json:"type"`
	Factor   float64 `json:"factor"`
	Low      float64 `json:"low_freq_factor"`
	High     float64 `json:"high_freq_factor"`
	Original float64 `json:"original_max_position_embeddings"`
	// Sections says how many frequencies follow each axis. Without it, all follow time.
	Sections [3]int `json:"mrope_section"`
}

func (r rope) kind() string { return cmp.Or(r.Type, r.OldType, "default") }

func (r rope) check(dim int) error {
	switch kind := r.kind(); kind {
	case "default", "mrope", "linear", "llama3":
	default:
		return fmt.Errorf("rope type %q is not supported, only default, linear and llama3", kind)
	}
	if s := r.Sections; s != [3]int{} && (min(s[0], s[1], s[2]) < 0 || max(s[0], s[1], s[2]) > dim/2 || s[0]+s[1]+s[2] != dim/2) {
		return fmt.Errorf("mrope_section %v does not add up to %d", s, dim/2)
	}
	for i := range dim / 2 {
		if f := r.frequency(i, dim); !(f > 0 && f <= math.MaxFloat32/math.MaxInt32) { // an angle is that times a position
			return fmt.Errorf("the settings of rope type %q give a frequency of %v", r.kind(), f)
		}
	}
	return nil
}

func (r rope) frequency(i, dim int) float64 {
	f := math.Pow(r.Theta, -2*float64(i)/float64(dim))
	switch r.kind() {
	case "linear":
		return f / r.Factor
	case "llama3": // long waves are stretched, short ones kept, and those between blended
		kept := min(max((r.Original*f/(2*math.Pi)-r.Low)/(r.High-r.Low), 0), 1)
		return f * (kept + (1-kept)/r.Factor)
	}
	return f
}

// angles remembers the cosines and sines of each position met so far.
type angles struct {
	rope
	dim   int
	table [][]float32
}

func (a *angles) of(position int32) []float32 {
	for len(a.table) <= int(position) {
		row := make([]float32, a.dim)
		for i := range a.dim / 2 {
			angle := float32(len(a.table)) * float32(a.frequency(i, a.dim)) // rounded as in training
			sin, cos := math.Sincos(float64(angle))
			row[i], row[a.dim/2+i] = float32(cos), float32(sin)
		}
		a.table = append(a.table, row)
	}
	return a.table[position]
}

// appendRow appends a row of what kernels.Layers.RoPE takes.
func (a *angles) appendRow(dst []float32, at Position) []float32 {
	dst = append(dst, a.of(at[0])...)
	row, from := dst[len(dst)-a.dim:], a.Sections[0]
	for axis := 1; axis < len(at); axis++ {
		to, other := from+a.Sections[axis], a.of(at[axis])
		copy(row[from:to], other[from:])
		copy(row[a.dim/2:][from:to], other[a.dim/2+from:])
		from = to
	}
	return dst
}
