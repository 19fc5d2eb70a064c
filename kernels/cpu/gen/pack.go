package main

import "slices"

const fetchSignature = "fetchVectors(p *byte, stride, n int)"

// writeFetch writes a function that prefetches n cache lines, n > 0, for writing.
func writeFetch(a *assembly, set target) {
	m := begin(a, set, fetchSignature)
	m.label("line")
	m.prefetch(0, 0, true)
	m.advance(m.general(1), m.general(0))
	m.countDown(1, m.general(2), false, "line")
	m.op("RET")
}

const transposeSignature = "transposeVectors(dst *byte, dstRow int, src *byte, srcRow, blocks int)"

// writeTranspose writes a function that transposes 8 rows of 8*blocks words, as
// squares of 4 × 4: one in each 4 lanes of four registers.
func writeTranspose(a *assembly, set target) {
	m := begin(a, set, transposeSignature)
	dst, dstRow, src, srcRow, blocks, row := m.general(0), m.general(1), m.general(2), m.general(3), m.general(4), m.general(5)
	lanes := m.traits().lanes
	vectors := 8 / lanes // in a row of dst
	m.label("block")
	for offset := 0; offset < 32; offset += 16 {
		m.move(src, row)
		for n := range 4 * vectors {
			m.loadQuads(offset, row, srcRow, n)
			m.advance(srcRow, row)
		}
		for first := 0; first < 4*vectors; first += 4 {
			const spare = 8
			for n := range 4 {
				m.zip(first+n&2, first+n&2+1, 4, n&1, spare+n)
			}
			for column := range 4 {
				m.zip(spare+column/2, spare+column/2+2, 8, column&1, first+column)
			}
		}
		for column := range 4 {
			for v := range vectors {
				m.store(4*v+column, 4, at(4*lanes*v, dst))
			}
			m.advance(dstRow, dst)
		}
	}
	m.advance("$32", src)
	m.countDown(1, blocks, false, "block")
	m.ret()
}

const pairRunsSignature = "pairRuns(dst *byte, dstNext int, low, high *byte, srcNext, runs, blocks int)"

// writePairRuns writes a function that does the loop pair on runs of 16*blocks
// elements, which are too short to be worth a call each. Strides are in bytes.
func writePairRuns(a *assembly, set target) {
	m := begin(a, set, pairRunsSignature)
	starts := []string{m.general(0), m.general(2), m.general(3)}
	strides := []string{m.general(1), m.general(4), m.general(4)}
	pointers := []string{m.general(7), m.general(8), m.general(9)}
	runs, blocks, blocksLeft := m.general(5), m.general(6), m.general(10)

	all := loops()
	pair := all[slices.IndexFunc(all, func(l *loop) bool { return l.name == "pair" })]
	m.label("run")
	for i, start := range starts {
		m.move(start, pointers[i])
		m.advance(strides[i], start)
	}
	m.move(blocks, blocksLeft)
	m.label("block")
	for element := 0; element < 16; element += m.traits().lanes {
		newCompiler(m, func(v *value) string {
			return at(element*v.param.size(), pointers[slices.Index(pair.slices, v.param)])
		}).compile(pair.code)
	}
	for i, p := range pair.slices {
		m.advance(immediate(16*p.size()), pointers[i])
	}
	m.countDown(1, blocksLeft, false, "block")
	m.countDown(1, runs, false, "run")
	m.ret()
}
