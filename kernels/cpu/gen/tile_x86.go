package main

import "fmt"

// prepare puts 3 and 5 strides of A in the spare general registers.
func (m x86) prepare(t tile) {
	for i, times := range []int{2, 4} {
		m.op("LEAQ", fmt.Sprintf("(%s)(%[1]s*%d)", m.general(leftRow), times), m.general(firstSpare+i))
	}
	if t.operands == pairs {
		m.constant(0xffff0000, t.spare(1))
		m.op("LEAQ", field(m, "singles+63"), singlesOfA)
		m.op("ANDQ", "$-64", singlesOfA)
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
	for _, split := range m.splits(t) {
		m.multiply(t, rows, split, func(row, dst int) {
			m.broadcast(m.rowOfA(row), dst)
			split(m.reg(dst), dst)
		})
	}
}

// splitter makes a tile's operands from the words in a register or in memory.
type splitter func(src string, dst int)

// splits returns a splitter for each multiplication of a step.
func (m x86) splits(t tile) []splitter {
	whole := func(src string, dst int) {
		if src != m.reg(dst) {
			m.load(src, 4, dst)
		}
	}
	if t.operands != pairs {
		return []splitter{whole}
	}
	low := func(src string, dst int) {
		whole(src, dst)
		m.op("VPSLLD", "$16", m.reg(dst), m.reg(dst))
	}
	high := func(src string, dst int) { m.op("VPAND"+m.suffix, src, m.reg(t.spare(1)), m.reg(dst)) }
	return []splitter{low, high}
}

func (m x86) multiply(t tile, rows int, split splitter, broadcastA func(row, dst int)) {
	for v := range t.vectors {
		split(at(4*m.lanes*v, m.general(right)), t.b(v))
	}
	a := t.spare(0)
	for row := range rows {
		broadcastA(row, a)
		for v := range t.vectors {
			if sum := t.sum(row, v); t.operands == dotPairs {
				m.dotPairs(a, t.b(v), sum)
			} else {
				m.multiplyAdd(a, t.b(v), sum, sum)
			}
		}
	}
}

// singlesOfA points at the field singles, aligned.
const singlesOfA = "R15"

// leap does the steps that fill whole vectors of A, if its words are neighbours.
// Splitting each word after its broadcast takes a quarter of the time on cores
// that shift where they multiply, so it splits vectors and broadcasts from memory.
func (m x86) leap(t tile, rows int, rest string) {
	if t.operands != pairs || rows < 3 { // memory bounds so few
		return
	}
	top, vector := rest+"_leap", 4*m.lanes
	m.op("CMPQ", m.general(leftStep), "$4")
	m.op("JNE", rest)
	m.align()
	m.label(top)
	m.jumpIfLess(m.general(stepsLeft), m.lanes, rest)
	for row := range rows {
		for half, split := range m.splits(t) {
			split(m.rowOfA(row), t.spare(0))
			m.store(t.spare(0), 4, at((2*row+half)*vector, singlesOfA))
		}
	}
	for step := range m.lanes {
		t.passStep(m, func() {
			for half, split := range m.splits(t) {
				m.multiply(t, rows, split, func(row, dst int) { m.broadcast(at((2*row+half)*vector+4*step, singlesOfA), dst) })
			}
		})
	}
	m.advance(immediate(vector), m.general(left))
	m.countDown(m.lanes, m.general(stepsLeft), false, top)
	m.op("JMP", "finish")
	m.align()
}
