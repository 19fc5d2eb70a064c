package main

import "fmt"

// tile is the inner kernel of a matrix product. It keeps up to tileRows rows of
// the result in registers, and for each step along the depth multiplies one word
// of each row of A by one row of a panel of B. A word is an F32, or two BF16s
// that are neighbours in depth. The Go type tile holds its arguments.
type tile struct {
	name    string
	set     target
	vectors int // across a panel
	operands
}

type operands int

const (
	singles  operands = iota
	pairs             // split into singles in registers
	dotPairs          // multiplied by VDPBF16PS
)

const tileRows = 6

// General registers, by their number on any machine. A machine's step may use the later ones.
const (
	arguments = iota
	left
	leftRow
	leftStep
	right
	rightStep
	ahead
	aheadStep
	stepsLeft
	rowsLeft
	firstSpare

	output, outputRow = left, leftRow // before and after the steps
)

// Vector registers: the sums, a row of B, and then those that a machine's step may use.
func (t tile) sum(row, v int) int { return row*t.vectors + v }
func (t tile) b(v int) int        { return t.sum(tileRows, v) }
func (t tile) spare(n int) int    { return t.b(t.vectors) + n }

func (t tile) signature() string { return t.name + "(t *tile)" }

func field(m machine, name string) string {
	return fmt.Sprintf("tile_%s(%s)", name, m.general(arguments))
}

func (t tile) write(a *assembly) {
	m := begin(a, t.set, t.signature())
	t.prefetchResult(m)
	for i, name := range []string{"a", "aRow", "aStep", "b", "bStep", "ahead", "aheadStep", "steps", "rows"} {
		m.move(field(m, name), m.general(left+i))
	}
	for n := range t.sum(tileRows, 0) {
		m.zero(n)
	}
	m.prepare(t)
	for rows := tileRows; rows > 1; rows-- {
		m.jumpIfEqual(m.general(rowsLeft), rows, fmt.Sprint("rows", rows))
	}
	for rows := 1; rows <= tileRows; rows++ {
		t.loop(m, rows)
	}
	t.finish(m)
}

func (t tile) prefetchRow(m machine, pointer int) {
	for offset := 0; offset < 4*m.traits().lanes*t.vectors; offset += 64 {
		m.prefetch(offset, pointer, pointer == output)
	}
}

func findResult(m machine) {
	m.move(field(m, "c"), m.general(output))
	m.move(field(m, "cRow"), m.general(outputRow))
	m.move(field(m, "rows"), m.general(rowsLeft))
}

func (t tile) prefetchResult(m machine) {
	findResult(m)
	m.label("prefetch")
	t.prefetchRow(m, output)
	m.advance(m.general(outputRow), m.general(output))
	m.countDown(1, m.general(rowsLeft), false, "prefetch")
}

func (t tile) loop(m machine, rows int) {
	top := fmt.Sprint("step", rows)
	m.align()
	m.label(fmt.Sprint("rows", rows))
	m.leap(t, rows, top)
	m.label(top)
	t.passStep(m, func() { m.step(t, rows) })
	m.advance(m.general(leftStep), m.general(left))
	m.countDown(1, m.general(stepsLeft), false, top)
	m.op("JMP", "finish")
}

// passStep moves over one row of B, and prefetches one for later.
func (t tile) passStep(m machine, multiply func()) {
	t.prefetchRow(m, ahead)
	multiply()
	m.advance(m.general(rightStep), m.general(right))
	m.advance(m.general(aheadStep), m.general(ahead))
}

// finish scales the sums and writes them out, with one copy of the code for
// each type of result, added to or replaced.
func (t tile) finish(m machine) {
	m.label("finish")
	findResult(m)
	types := []string{"float32"}
	if t.operands != singles {
		m.jumpIfSet(field(m, "narrow"), "set_uint16")
		types = append(types, "uint16")
	}
	for _, element := range types {
		m.label("set_" + element)
		m.jumpIfSet(field(m, "accumulate"), "add_"+element)
		t.results(m, element, false)
		m.label("add_" + element)
		t.results(m, element, true)
	}
	m.label("done")
	m.ret()
}

func (t tile) results(m machine, element string, accumulate bool) {
	l := &loop{}
	out, scale, sum := l.slice("c", element), l.factor("scale"), &value{float: true}
	narrow := out.size() == 2
	var total *value
	switch {
	case !accumulate:
		total = l.mul(sum, scale)
	case narrow:
		total = l.fma(sum, scale, l.asFloat(l.left(l.load(out), 16)))
	default:
		total = l.fma(sum, scale, l.load(out))
	}
	converts := narrow && t.operands == dotPairs
	if !narrow {
		l.store(out, total)
	} else if !converts {
		l.store(out, l.round(total))
	}

	var address string
	c := newCompiler(m, func(v *value) string {
		if v.param == out {
			return address
		}
		return field(m, v.param.name)
	})
	for n := range t.sum(tileRows, 0) {
		c.holders[n] = &value{}
	}
	c.pin(scale)
	for row := range tileRows {
		for v := range t.vectors {
			address = at(out.size()*m.traits().lanes*v, m.general(output))
			c.holders[t.sum(row, v)] = sum
			c.compile(l.code)
			if converts {
				m.(x86).storeBF16(c.find(total), address)
				c.holders[c.find(total)] = nil
			}
		}
		m.advance(m.general(outputRow), m.general(output))
		m.countDown(1, m.general(rowsLeft), true, "done")
	}
}
