package main

import (
	"fmt"
	"slices"
)

// frame returns the addresses of the assembly's arguments and results, and their size.
func (l *loop) frame() (addresses map[string]string, size int) {
	addresses, size = map[string]string{}, 16
	place := func(name string, bytes int) {
		addresses[name] = fmt.Sprintf("%s+%d(FP)", name, size)
		size += bytes
	}
	for _, p := range l.slices {
		place(p.name, 8)
	}
	for _, p := range l.scalars {
		place(p.name, 4)
	}
	for i := range l.results {
		if i == 0 {
			size += size % 8
		}
		place(fmt.Sprint("r", i), 4)
	}
	return addresses, size
}

// writeAssembly writes one function, which picks among the sets by their lanes.
func (l *loop) writeAssembly(a *assembly, sets []target) {
	frame, size := l.frame()
	a.function(l.signature(), size)
	m := sets[0](a)
	for _, other := range sets[1:] {
		m.move("lanes+0(FP)", m.general(0))
		m.jumpIfEqual(m.general(0), other(a).traits().lanes, other(a).traits().name)
	}
	l.writeBody(m, frame)
	for _, other := range sets[1:] {
		a.label(other(a).traits().name)
		l.writeBody(other(a), frame)
	}
}

// interleave returns code that works on n vectors, a step at a time, so that
// the wait for one's result is spent on the others. Each reduction still takes
// the vectors in order.
func (l *loop) interleave(n, lanes int) (code []*value) {
	copies := map[*value][]*value{}
	for _, v := range l.code {
		for vector := range n {
			step := *v
			step.original, step.vector, step.args = v, vector, slices.Clone(v.args)
			for i, arg := range v.args {
				if copies[arg] != nil {
					step.args[i] = copies[arg][vector]
				}
			}
			if v.kind == index {
				step = value{kind: compute, op: addWords, args: []*value{v, word(uint32(vector * lanes))}}
			}
			code, copies[v] = append(code, &step), append(copies[v], &step)
		}
	}
	return code
}

func (l *loop) writeBody(m machine, frame map[string]string) {
	left, lanes, name := m.general(0), m.traits().lanes, m.traits().name
	pointer := func(p parameter) string { return m.general(1 + slices.Index(l.slices, p)) }
	c := newCompiler(m, func(v *value) string {
		if v.kind == scalar {
			return frame[v.param.name]
		}
		return at(v.vector*lanes*v.param.size(), pointer(v.param))
	})
	m.move("n+8(FP)", left)
	for _, p := range l.slices {
		m.move(frame[p.name], pointer(p))
	}
	indices := slices.DeleteFunc(slices.Clone(l.code), func(v *value) bool { return v.kind != index })
	for _, v := range slices.Concat(l.results, indices) {
		c.pin(v)
	}
	spare := c.find(nil) // among the first 16, as some x86 instructions need
	pass := func(code []*value, elements int, top string) {
		c.compile(code)
		for _, v := range indices {
			stride := c.take(nil)
			m.constant(uint32(elements), stride)
			m.apply(addWords, []int{c.find(v), stride}, c.find(v))
		}
		for _, p := range l.slices {
			m.advance(immediate(elements*p.size()), pointer(p))
		}
		m.countDown(elements, left, false, top)
	}

	vectors := 4
	for vectors > 1 && !c.fits(l.interleave(vectors, lanes)) {
		vectors--
	}
	several := l.interleave(vectors, lanes)
	c.hoist(several)
	if vectors > 1 {
		m.label(name + "_several")
		m.jumpIfLess(left, vectors*lanes, name+"_one")
		pass(several, vectors*lanes, name+"_several")
		m.op("JMP", name+"_done")
	}
	m.label(name + "_one")
	pass(l.code, lanes, name+"_one")
	m.label(name + "_done")
	for i, r := range l.results { // fold the lanes by halves
		total := c.find(r)
		for n := lanes / 2; n > 0; n /= 2 {
			m.lower(total, n, spare)
			m.apply(r.op, []int{total, spare}, total)
		}
		m.storeLane(total, frame[fmt.Sprint("r", i)])
	}
	m.ret()
}
