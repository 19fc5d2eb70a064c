package main

import (
	"fmt"
	"slices"
	"strings"
)

// x86 is the machine for AVX2 or AVX-512.
type x86 struct {
	*assembly
	isa
	prefix string // of a register's name
	suffix string // of a bitwise instruction
}

func avx2(a *assembly) machine   { return x86{a, isa{"avx2", 8, 16, true}, "Y", ""} }
func avx512(a *assembly) machine { return x86{a, isa{"avx512", 16, 32, true}, "Z", "D"} }

func (m x86) reg(n int) string { return fmt.Sprint(m.prefix, n) }
func (m x86) wide() bool       { return m.prefix == "Z" }

func xmm(n int) string { return fmt.Sprint("X", n) }
func ymm(n int) string { return fmt.Sprint("Y", n) }

func (m x86) ret() {
	m.op("VZEROUPPER")
	m.op("RET")
}

func (x86) general(n int) string {
	return []string{"AX", "BX", "CX", "DX", "SI", "DI", "R8", "R9", "R10", "R11", "R12", "R13"}[n]
}

func (m x86) move(src, dst string)   { m.op("MOVQ", src, dst) }
func (m x86) advance(by, dst string) { m.op("ADDQ", by, dst) }

func (m x86) countDown(by int, counter string, zero bool, label string) {
	m.op("SUBQ", immediate(by), counter)
	m.op(map[bool]string{true: "JEQ", false: "JNE"}[zero], label)
}

func (m x86) jumpIfEqual(reg string, n int, label string) {
	m.op("CMPQ", reg, immediate(n))
	m.op("JEQ", label)
}

func (m x86) jumpIfLess(reg string, n int, label string) {
	m.op("CMPQ", reg, immediate(n))
	m.op("JLT", label)
}

func (m x86) jumpIfSet(flag, label string) {
	m.op("CMPB", flag, "$0")
	m.op("JNE", label)
}

func (m x86) prefetch(offset, pointer int, write bool) {
	address := at(offset, m.general(pointer))
	if !write {
		m.op("PREFETCHT0", address)
		return
	}
	base := slices.Index([]string{"AX", "CX", "DX", "BX", "SP", "BP", "SI", "DI"}, m.general(pointer))
	m.line("\tWORD $0x0d0f; BYTE $%#x; LONG $%d // PREFETCHW %s", 0x88|base, offset, address)
}

func (m x86) load(address string, size, dst int) {
	m.op(map[int]string{2: "VPMOVZXWD", 4: "VMOVUPS"}[size], address, m.reg(dst))
}

func (m x86) store(src, size int, address string) {
	switch v := m.reg(src); {
	case size == 4:
		m.op("VMOVUPS", v, address)
	case m.wide():
		m.op("VPMOVDW", v, address)
	default:
		m.op("VPACKUSDW", v, v, v)
		m.op("VPERMQ", "$8", v, v)
		m.op("VMOVDQU", xmm(src), address)
	}
}

func (m x86) broadcast(address string, dst int) { m.op("VBROADCASTSS", address, m.reg(dst)) }
func (m x86) constant(bits uint32, dst int)     { m.broadcast(m.table(bits), dst) }
func (m x86) constants(words []uint32, dst int) { m.load(m.table(words...), 4, dst) }
func (m x86) zero(dst int)                      { m.op("VPXOR"+m.suffix, m.reg(dst), m.reg(dst), m.reg(dst)) }
func (m x86) copy(src, dst int)                 { m.op("VMOVAPS", m.reg(src), m.reg(dst)) }
func (m x86) storeLane(src int, address string) { m.op("VMOVSS", xmm(src), address) }

func (m x86) apply(op operation, in []int, dst int) {
	switch name := strings.ReplaceAll(op.x86, "*", m.suffix); {
	case op.shift != 0:
		m.op(name, immediate(op.shift), m.reg(in[0]), m.reg(dst))
	case len(in) == 1:
		m.op(name, m.reg(in[0]), m.reg(dst))
	default:
		m.op(name, m.reg(in[1]), m.reg(in[0]), m.reg(dst))
	}
}

func (m x86) multiplyAdd(x, y, z, dst int) {
	if dst == z {
		m.op("VFMADD231PS", m.reg(y), m.reg(x), m.reg(z))
	} else {
		m.op("VFMADD213PS", m.reg(z), m.reg(y), m.reg(x))
	}
}

func (m x86) lower(src, n, dst int) {
	switch n {
	case 8:
		m.op("VEXTRACTF64X4", "$1", m.reg(src), ymm(dst))
	case 4:
		m.op("VEXTRACTF128", "$1", ymm(src), xmm(dst))
	default:
		m.op("VPSRLDQ", immediate(4*n), xmm(src), xmm(dst))
	}
}

// loadQuads serves AVX2 alone.
func (m x86) loadQuads(offset int, row, stride string, dst int) {
	m.op("VMOVUPS", at(offset, row), xmm(dst))
	m.op("VINSERTF128", "$1", fmt.Sprintf("%s(%s*4)", at(offset, row), stride), ymm(dst), ymm(dst))
}

func (m x86) zip(x, y, unit, half, dst int) {
	m.op(fmt.Sprintf("VUNPCK%cP%c", "LH"[half], "SD"[unit/8]), m.reg(y), m.reg(x), m.reg(dst))
}

// evexBF16 emits an instruction that Go's assembler lacks, in the encoding
// EVEX.512.F3.0F38.W0 with three registers.
func (m x86) evexBF16(comment string, opcode byte, dst, src1, src2 int) {
	inverted := func(reg, bit int) int { return ^reg >> bit & 1 }
	p0 := inverted(dst, 3)<<7 | inverted(src2, 4)<<6 | inverted(src2, 3)<<5 | inverted(dst, 4)<<4 | 0b10
	p1 := (^src1&15)<<3 | 0b110
	p2 := 0b10<<5 | inverted(src1, 4)<<3
	m.line("\tLONG $0x%02x%02x%02x62; WORD $0x%02x%02x // %s", p2, p1, p0, 0xc0|dst&7<<3|src2&7, opcode, comment)
}

func (m x86) dotPairs(x, y, sum int) {
	m.evexBF16(fmt.Sprintf("VDPBF16PS Z%d, Z%d, Z%d", y, x, sum), 0x52, sum, x, y)
}

// storeBF16 rounds singles in one instruction, and destroys them.
func (m x86) storeBF16(src int, address string) {
	m.evexBF16(fmt.Sprintf("VCVTNEPS2BF16 Z%d, Y%[1]d", src), 0x72, src, 0, src)
	m.op("VMOVUPS", ymm(src), address)
}
