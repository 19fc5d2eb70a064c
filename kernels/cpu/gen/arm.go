package main

import (
	"fmt"
	"strings"
)

// arm is the machine for NEON, which every arm64 has. It leaves alone R18 and
// R27 to R30, which belong to the platform and to Go.
type arm struct {
	*assembly
	isa
}

func neon(a *assembly) machine { return arm{a, isa{"neon", 4, 32, false}} }

// temporary holds nothing from one of arm's methods to the next.
const temporary = "R16"

// encodings holds the instructions on whole vectors, most of which Go's
// assembler lacks, with 0 for each operand. A key is Arm's mnemonic, then the
// arrangement of the destination and, where it differs, that of the sources.
var encodings = map[string]uint32{
	"fadd 4s": 0x4e20d400, "fsub 4s": 0x4ea0d400, "fmul 4s": 0x6e20dc00, "fdiv 4s": 0x6e20fc00,
	"fmax 4s": 0x4e20f400, "fmin 4s": 0x4ea0f400, "fmla 4s": 0x4e20cc00, "fsqrt 4s": 0x6ea1f800,
	"add 4s": 0x4ea08400, "sub 4s": 0x6ea08400, "mul 4s": 0x4ea09c00,
	"and 16b": 0x4e201c00, "eor 16b": 0x6e201c00,
	"shl 4s": 0x4f205400, "ushr 4s": 0x6f200400, "sshr 4s": 0x4f200400,
	"uxtl 4s 4h": 0x2f10a400, "xtn 4h 4s": 0x0e612800,
	"zip1 4s": 0x4e803800, "zip2 4s": 0x4e807800, "zip1 2d": 0x4ec03800, "zip2 2d": 0x4ec07800,
	"zip1 8h": 0x4e403800, "trn1 8h": 0x4e402800, "trn2 8h": 0x4e406800,
}

func (m arm) apply(op operation, in []int, dst int) {
	word, known := encodings[op.arm]
	if !known {
		panic(fmt.Sprintf("no NEON encoding of %q, for %q", op.arm, op.golang))
	}
	parts := strings.Fields(op.arm)
	operands := []string{fmt.Sprintf("v%d.%s", dst, parts[1])}
	for i, src := range in {
		word |= uint32(src) << []int{5, 16}[i]
		operands = append(operands, fmt.Sprintf("v%d.%s", src, parts[len(parts)-1]))
	}
	if count := op.shift; count != 0 {
		operands = append(operands, fmt.Sprint("#", count))
		if parts[0] != "shl" {
			count = 32 - count
		}
		word |= uint32(count) << 16
	}
	m.encoded(word|uint32(dst), parts[0]+" "+strings.Join(operands, ", "))
}

func (m arm) encoded(word uint32, comment string) { m.line("\tWORD $%#08x // %s", word, comment) }

func (m arm) vector(name string, dst int, in ...int) { m.apply(operation{arm: name}, in, dst) }

// multiplyAddLane adds x times one lane of y to sum.
func (m arm) multiplyAddLane(x, y, lane, sum int) {
	m.encoded(uint32(0x4f801000|lane&1<<21|lane>>1<<11|y<<16|x<<5|sum), fmt.Sprintf("fmla v%d.4s, v%d.4s, v%d.s[%d]", sum, x, y, lane))
}

func float(n int) string { return fmt.Sprint("F", n) }
func whole(n int) string { return fmt.Sprintf("V%d.B16", n) }

func (m arm) ret()                   { m.op("RET") }
func (arm) general(n int) string     { return fmt.Sprint("R", n) }
func (m arm) move(src, dst string)   { m.op("MOVD", src, dst) }
func (m arm) advance(by, dst string) { m.op("ADD", by, dst) }

func (m arm) countDown(by int, counter string, zero bool, label string) {
	m.op("SUBS", immediate(by), counter)
	m.op(map[bool]string{true: "BEQ", false: "BNE"}[zero], label)
}

func (m arm) jumpIfEqual(reg string, n int, label string) {
	m.op("CMP", immediate(n), reg)
	m.op("BEQ", label)
}

func (m arm) jumpIfLess(reg string, n int, label string) {
	m.op("CMP", immediate(n), reg)
	m.op("BLT", label)
}

func (m arm) jumpIfSet(flag, label string) {
	m.op("MOVBU", flag, temporary)
	m.op("CBNZ", temporary, label)
}

func (m arm) prefetch(offset, pointer int, write bool) {
	m.op("PRFM", at(offset, m.general(pointer)), map[bool]string{false: "PLDL1KEEP", true: "PSTL1KEEP"}[write])
}

func (m arm) load(address string, size, dst int) {
	if size == 4 {
		m.op("FMOVQ", address, float(dst))
		return
	}
	m.op("FMOVD", address, float(dst))
	m.vector("uxtl 4s 4h", dst, dst)
}

func (m arm) store(src, size int, address string) {
	if size == 4 {
		m.op("FMOVQ", float(src), address)
		return
	}
	m.vector("xtn 4h 4s", src, src)
	m.op("FMOVD", float(src), address)
}

func (m arm) broadcast(address string, dst int) {
	m.op("MOVWU", address, temporary)
	m.op("VDUP", temporary, fmt.Sprintf("V%d.S4", dst))
}

func (m arm) constant(bits uint32, dst int) { m.broadcast(m.table(bits), dst) }

func (m arm) constants(words []uint32, dst int) {
	m.move("$"+m.table(words...), temporary)
	m.load(at(0, temporary), 4, dst)
}

func (m arm) zero(dst int)                      { m.op("VMOVI", "$0", whole(dst)) }
func (m arm) copy(src, dst int)                 { m.op("VMOV", whole(src), whole(dst)) }
func (m arm) multiplyAdd(x, y, z, _ int)        { m.vector("fmla 4s", z, x, y) }
func (m arm) storeLane(src int, address string) { m.op("FMOVS", float(src), address) }

func (m arm) lower(src, n, dst int) {
	m.op("VEXT", immediate(4*n), whole(src), whole(src), whole(dst))
}

func (m arm) loadQuads(offset int, row, _ string, dst int) { m.load(at(offset, row), 4, dst) }

func (m arm) zip(x, y, unit, half, dst int) {
	m.vector(fmt.Sprintf("zip%d %s", half+1, []string{"4s", "2d"}[unit/8]), dst, x, y)
}
