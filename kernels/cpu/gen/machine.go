package main

import (
	"fmt"
	"slices"
	"strings"
)

// machine writes one instruction set's code. Loops, tiles and the transpose are
// described in its terms. As in Go's assembly, the destination comes last.
type machine interface {
	traits() isa
	op(name string, operands ...string)
	label(name string)
	align()
	ret()

	// General registers are strings, and general names a dozen of them.
	general(n int) string
	move(src, dst string)
	advance(by, dst string)
	// countDown subtracts, and jumps if it is as stated whether 0 is left.
	countDown(by int, counter string, zero bool, label string)
	jumpIfEqual(reg string, n int, label string)
	jumpIfLess(reg string, n int, label string)
	jumpIfSet(flag, label string)
	prefetch(offset, pointer int, write bool) // pointer is a general register's number

	// Vector registers are numbers. Elements of 2 bytes are the low halves of
	// lanes whose high halves are 0, and storing them destroys the register.
	load(address string, size, dst int)
	store(src, size int, address string)
	broadcast(address string, dst int)
	constant(bits uint32, dst int)
	constants(words []uint32, dst int) // one for each lane
	zero(dst int)
	copy(src, dst int)
	apply(op operation, in []int, dst int)
	// multiplyAdd computes x*y + z into z, or into x if the isa allows it.
	multiplyAdd(x, y, z, dst int)
	// lower moves the second n lanes to the first n.
	lower(src, n, dst int)
	storeLane(src int, address string)

	// loadQuads fills each 4 lanes of dst from 4 rows further on.
	loadQuads(offset int, row, stride string, dst int)
	// zip interleaves units of so many bytes, from the low or high half of each 4 lanes.
	zip(x, y, unit, half, dst int)

	// These are the parts of a tile that suit one architecture. leap may do
	// many steps at a time, and leaves the others to the loop at rest.
	prepare(t tile)
	leap(t tile, rows int, rest string)
	step(t tile, rows int)
}

// isa is what the descriptions need to know of an instruction set.
type isa struct {
	name             string
	lanes, registers int
	overwritesFactor bool
}

func (s isa) traits() isa { return s }

// begin starts a function of pointers and ints, with each in the general register of its position.
func begin(a *assembly, set target, signature string) machine {
	_, list, _ := strings.Cut(signature, "(")
	params := strings.Split(list, ",")
	a.function(signature, 8*len(params))
	m := set(a)
	for i, param := range params {
		m.move(fmt.Sprintf("%s+%d(FP)", strings.Fields(param)[0], 8*i), m.general(i))
	}
	return m
}

func immediate(n int) string { return fmt.Sprint("$", n) }

func at(offset int, base string) string { return fmt.Sprintf("%d(%s)", offset, base) }

// assembly is a file of it.
type assembly struct {
	text
	constants []uint32
}

func (a *assembly) function(signature string, arguments int) {
	name, _, _ := strings.Cut(signature, "(")
	a.line("\n// func %s\nTEXT ·%s(SB), NOSPLIT, $0-%d", strings.TrimSpace(signature), name, arguments)
}

func (a *assembly) op(name string, operands ...string) {
	a.line("\t%s", strings.TrimSpace(name+" "+strings.Join(operands, ", ")))
}

func (a *assembly) label(name string) { a.line("\n%s:", name) }

// align must not follow a label, on which Go's assembler can loop for ever.
func (a *assembly) align() { a.op("PCALIGN", "$32") }

// table returns the address of some constant words.
func (a *assembly) table(words ...uint32) string {
	offset := 0
	for offset < len(a.constants) && !slices.Equal(a.constants[offset:min(offset+len(words), len(a.constants))], words) {
		offset++
	}
	if offset == len(a.constants) {
		a.constants = append(a.constants, words...)
	}
	return fmt.Sprintf("words<>+%d(SB)", 4*offset)
}

func (a *assembly) file() []byte {
	var out text
	out.line("%s#include \"go_asm.h\"\n#include \"textflag.h\"\n%s", header, a.String())
	for i, word := range a.constants {
		out.line("DATA words<>+%d(SB)/4, $%#08x", 4*i, word)
	}
	out.line("GLOBL words<>(SB), RODATA|NOPTR, $%d", 4*len(a.constants))
	return []byte(out.String())
}
