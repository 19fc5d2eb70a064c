package main

import "fmt"

// NEON multiplies by one lane of a register, so A needs no broadcast. Its 24
// sums keep busy four pipes with a latency of up to 6 cycles.

// zeros is a spare vector register. Interleaving with it widens BF16s on any
// pipe, where some cores shift on only half of theirs.
const zeros = 3

// prepare puts 2 to 5 strides of A in the spare general registers.
func (m arm) prepare(t tile) {
	for row := 2; row < tileRows; row++ {
		m.op("ADD", m.general(leftRow), m.strides(row-1), m.strides(row))
	}
	if t.operands == pairs {
		m.zero(t.spare(zeros))
	}
}

func (m arm) strides(n int) string {
	if n == 1 {
		return m.general(leftRow)
	}
	return m.general(firstSpare + n - 2)
}

func (m arm) rowOfA(row int) string {
	if row == 0 {
		return at(0, m.general(left))
	}
	return fmt.Sprintf("(%s)(%s)", m.general(left), m.strides(row))
}

func (arm) leap(tile, int, string) {}

func (m arm) step(t tile, rows int) {
	if t.operands == pairs {
		m.stepPairs(t, rows)
		return
	}
	for v := 0; v < t.vectors; v += 2 {
		m.loadTwo(v, t.b(v), t.b(v+1))
	}
	for row := range rows {
		a := t.spare(row % 4)
		m.op("FMOVS", m.rowOfA(row), float(a))
		for v := range t.vectors {
			m.multiplyAddLane(t.b(v), a, 0, t.sum(row, v))
		}
	}
}

// loadTwo loads vectors v and v+1 of a row of B.
func (m arm) loadTwo(v, first, second int) {
	m.op("FLDPQ", at(16*v, m.general(right)), fmt.Sprintf("(%s, %s)", float(first), float(second)))
}

// stepPairs widens the words of two rows of A into one register. They are joined
// in general registers, which leaves the vector pipes to the arithmetic.
func (m arm) stepPairs(t tile, rows int) {
	const other = "R17"
	for row := 0; row < rows; row += 2 {
		a := t.spare(row / 2)
		m.op("MOVWU", m.rowOfA(row), temporary)
		if row+1 < rows {
			m.op("MOVWU", m.rowOfA(row+1), other)
			m.op("ORR", other+"<<32", temporary)
		}
		m.op("FMOVD", temporary, float(a))
		m.vector("zip1 8h", a, t.spare(zeros), a)
	}
	for first := 0; first < t.vectors; first += 2 {
		m.loadTwo(first, t.b(0), t.b(1))
		for half := range 2 {
			for v := range 2 {
				m.vector(fmt.Sprintf("trn%d 8h", half+1), t.b(2+v), t.spare(zeros), t.b(v))
				for row := range rows {
					m.multiplyAddLane(t.b(2+v), t.spare(row/2), row%2*2+half, t.sum(row, first+v))
				}
			}
		}
	}
}
