package main

import "fmt"

// prepare puts 3 and 5 strides of A in the spare general registers.
func (m x86) prepare(t tile) {
	for i, times := range []int{2, 4} {
		m.op("LEAQ", fmt.Sprintf("(%s)(%[1]s*%d)", m.general(leftRow), times), m.general(firstSpare+i))
	}
	if t.operands == pairs {
		m.constant(0xffff0000, t.spare(1))
	}
}

func (m x86) rowOfA(row int) string {
	if row == 0 {
		return at(0, m.general(left))
	}
	stride, times := m.general(leftRow), row
	if row == 3 || row == 5 {
		stride, times = m.general(firstSpare+row/4), 1
	}
	return fmt.Sprintf("(%s)(%s*%d)", m.general(left), stride, times)
}

func (m x86) step(t tile, rows int) {
	if t.operands != pairs {
		m.multiply(t, rows, func(string) {})
		return
	}
	m.multiply(t, rows, func(reg string) { m.op("VPSLLD", "$16", reg, reg) })
	m.multiply(t, rows, func(reg string) { m.op("VPAND"+m.suffix, m.reg(t.spare(1)), reg, reg) })
}

// multiply broadcasts each word of A, and applies unpack to each register that it loads.
func (m x86) multiply(t tile, rows int, unpack func(reg string)) {
	for v := range t.vectors {
		m.load(at(4*m.lanes*v, m.general(right)), 4, t.b(v))
		unpack(m.reg(t.b(v)))
	}
	a := t.spare(0)
	for row := range rows {
		m.broadcast(m.rowOfA(row), a)
		unpack(m.reg(a))
		for v := range t.vectors {
			if sum := t.sum(row, v); t.operands == dotPairs {
				m.dotPairs(a, t.b(v), sum)
			} else {
				m.multiplyAdd(a, t.b(v), sum, sum)
			}
		}
	}
}
