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

func (l *loop) writeBody(m machine, frame map[string]string) {
	left, lanes := m.general(0), m.traits().lanes
	pointer := func(p parameter) string { return m.general(1 + slices.Index(l.slices, p)) }
	c := newCompiler(m, func(p parameter) string {
		if slices.Contains(l.slices, p) {
			return at(0, pointer(p))
		}
		return frame[p.name]
	})
	m.move("n+8(FP)", left)
	for _, p := range l.slices {
		m.move(frame[p.name], pointer(p))
	}
	indices, stride := slices.DeleteFunc(slices.Clone(l.code), func(v *value) bool { return v.kind != index }), word(uint32(lanes))
	for _, v := range slices.Concat(l.results, indices) {
		c.pin(v)
	}
	spare := c.find(nil) // among the first 16, as some x86 instructions need
	if len(indices) > 0 {
		c.pin(stride)
	}
	c.hoist(l.code)

	top := m.traits().name + "_loop"
	m.label(top)
	c.compile(l.code)
	for _, v := range indices {
		m.apply(addWords, []int{c.find(v), c.find(stride)}, c.find(v))
	}
	for _, p := range l.slices {
		m.advance(immediate(lanes*p.size()), pointer(p))
	}
	m.countDown(lanes, left, false, top)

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
