package main

import (
	"cmp"
	"slices"
)

// compiler writes a loop's steps for a machine, and allocates registers in one pass.
type compiler struct {
	machine
	address func(v *value) string // of a load, store or scalar
	holders []*value              // of each register
	pinned  []*value              // keep their registers to the end
}

func newCompiler(m machine, address func(*value) string) *compiler {
	return &compiler{machine: m, address: address, holders: make([]*value, m.traits().registers)}
}

func (c *compiler) find(v *value) int { return slices.Index(c.holders, v) }

// take gives v a free register that is not among the busy ones.
func (c *compiler) take(v *value, busy ...int) int {
	for n, holder := range c.holders {
		if holder == nil && !slices.Contains(busy, n) {
			c.holders[n] = v
			return n
		}
	}
	panic("a loop needs more registers than " + c.traits().name + " has")
}

// fetch returns v's register, and broadcasts a scalar or constant that has none.
func (c *compiler) fetch(v *value) int {
	switch {
	case c.find(v) >= 0:
	case v.kind == scalar:
		c.broadcast(c.address(v), c.take(v))
	case v.kind == index:
		c.constants(eachLane(c, func(lane uint32) uint32 { return lane }), c.take(v))
	default: // or the start of a reduction
		c.constant(v.bits, c.take(v))
	}
	return c.find(v)
}

func (c *compiler) pin(v *value) {
	c.fetch(v)
	c.pinned = append(c.pinned, v)
}

// needs returns the scalars and constants of code, and enough registers to run it.
func needs(code []*value) (invariants []*value, room int) {
	const brief = 3 // constants that one step fetches, or its result
	for i, v := range code {
		live := 0
		for _, earlier := range slices.Concat(code[:i], invariants) {
			if reads(code[i:], earlier) {
				live++
			}
		}
		room = max(room, live+brief)
		for _, arg := range v.args {
			if (arg.kind == constant || arg.kind == scalar) && !slices.Contains(invariants, arg) {
				invariants = append(invariants, arg)
			}
		}
	}
	return invariants, room
}

func (c *compiler) fits(code []*value) bool {
	_, room := needs(code)
	return len(c.pinned)+room <= len(c.holders)
}

// hoist pins as many of code's scalars and constants as leave it room to work.
// The rest are broadcast afresh where they are used, which costs only a load.
func (c *compiler) hoist(code []*value) {
	invariants, room := needs(code)
	for _, v := range invariants {
		if len(c.pinned)+room < len(c.holders) {
			c.pin(v)
		}
	}
}

func reads(code []*value, v *value) bool {
	return slices.ContainsFunc(code, func(w *value) bool { return slices.Contains(w.args, v) })
}

// operands returns the registers of v's arguments, and releases those that later steps do not read.
func (c *compiler) operands(v *value, later []*value) (regs []int) {
	for _, arg := range v.args {
		regs = append(regs, c.fetch(arg))
	}
	for i, arg := range v.args {
		if !reads(later, arg) && !slices.Contains(c.pinned, arg) {
			c.holders[regs[i]] = nil
		}
	}
	return regs
}

// copyOf returns a register for v that holds the same as src: src itself if that is free.
func (c *compiler) copyOf(src int, v *value, busy ...int) int {
	if c.holders[src] == nil {
		c.holders[src] = v
		return src
	}
	dst := c.take(v, busy...)
	c.copy(src, dst)
	return dst
}

func (c *compiler) compile(code []*value) {
	for i, v := range code {
		in := c.operands(v, code[i+1:])
		switch size := v.param.size(); {
		case v.kind == index: // pinned
		case v.kind == load:
			c.load(c.address(v), size, c.take(v))
		case v.kind == store && size == 2:
			c.store(c.copyOf(in[0], nil), size, c.address(v))
		case v.kind == store:
			c.store(in[0], size, c.address(v))
		case v.kind == cast:
			c.copyOf(in[0], v)
		case v.kind == reduce:
			total := c.find(cmp.Or(v.original, v))
			c.apply(v.op, []int{total, in[0]}, total)
		case v.op == fusedMultiplyAdd:
			c.fuse(v, in[0], in[1], in[2])
		default:
			c.apply(v.op, in, c.take(v))
		}
	}
}

// fuse overwrites an operand, so it picks one that is done with if it can.
func (c *compiler) fuse(v *value, x, y, z int) {
	if c.holders[y] == nil {
		x, y = y, x
	}
	if c.holders[x] == nil && c.traits().overwritesFactor {
		c.multiplyAdd(x, y, z, c.copyOf(x, v))
		return
	}
	z = c.copyOf(z, v, x, y)
	c.multiplyAdd(x, y, z, z)
}

func eachLane(m machine, word func(lane uint32) uint32) (words []uint32) {
	for lane := range m.traits().lanes {
		words = append(words, word(uint32(lane)))
	}
	return words
}
