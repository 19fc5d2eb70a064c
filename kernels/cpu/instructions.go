package cpu

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"pathfinder/kernels"
)

// lanes is the number of F32s in a vector, or 0 for plain Go. The element-wise
// kernels are its methods.
type lanes int

// whole returns how many of n elements fill whole vectors.
func (s lanes) whole(n int) int { return n & -int(s) }

// widestVector is a multiple of every lanes. Rows padded to it have no slow tail.
const widestVector = 16

type instructionSet struct {
	lanes
	name    string
	present bool
	width   int            // columns in a panel
	tiles   [2]func(*tile) // by the operands' type
}

// instructionSets lists the best first.
var instructionSets = slices.Concat(vectorSets, []*instructionSet{
	{0, "portable", true, portableWidth, [2]func(*tile){portableTile(kernels.F32), portableTile(kernels.BF16)}},
})

func chooseInstructions(name string) (*instructionSet, error) {
	var present []string
	for _, set := range instructionSets {
		if !set.present {
			continue
		}
		if name == "" || name == set.name {
			return set, nil
		}
		present = append(present, set.name)
	}
	return nil, fmt.Errorf("PF_CPU is %q, but this machine can run only %s", name, strings.Join(present, ", "))
}

// tileRows is the most rows that a tile computes.
const tileRows = 6

// tile holds the arguments of the inner kernel of a product, which sets or adds
// to rows × width elements of c. Strides are in bytes.
type tile struct {
	a, b, c            *byte
	aRow, aStep        int
	bStep, cRow        int
	rows, steps        int
	ahead              uintptr // what to prefetch meanwhile
	aheadStep          int
	scale              float32
	accumulate, narrow bool
	// singles is the kernel's own: two vectors for each row of a, and room to align them.
	singles [(2*tileRows + 1) * widestVector]float32 //nolint:unused // only the assembly names it
}

const portableWidth = 16

func portableTile(operands kernels.DType) func(*tile) {
	return func(t *tile) {
		for row := range t.rows {
			var sums [portableWidth]float32
			for step := range t.steps {
				a, b := unsafe.Add(unsafe.Pointer(t.a), row*t.aRow+step*t.aStep), unsafe.Add(unsafe.Pointer(t.b), step*t.bStep)
				if operands == kernels.F32 {
					x := *(*float32)(a)
					for j, y := range (*[portableWidth]float32)(b) {
						sums[j] += x * y
					}
					continue
				}
				x := (*[2]uint16)(a)
				for j, y := range (*[portableWidth][2]uint16)(b) {
					sums[j] += kernels.Widen(x[0])*kernels.Widen(y[0]) + kernels.Widen(x[1])*kernels.Widen(y[1])
				}
			}
			t.writeRow(row, &sums)
		}
	}
}

func (t *tile) writeRow(row int, sums *[portableWidth]float32) {
	c := unsafe.Add(unsafe.Pointer(t.c), row*t.cRow)
	var wide []float32
	if t.narrow {
		wide = make([]float32, portableWidth)
		halves := (*[portableWidth]uint16)(c)[:]
		lanes(0).widen(wide, halves)
		defer lanes(0).narrow(halves, wide)
	} else {
		wide = (*[portableWidth]float32)(c)[:]
	}
	if !t.accumulate {
		clear(wide)
	}
	lanes(0).add(wide, wide, sums[:], t.scale)
}
