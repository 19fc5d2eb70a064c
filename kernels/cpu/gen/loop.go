package main

import (
	"fmt"
	"math"
	"strings"
)

// loop is an element-wise kernel: straight-line code on one 32-bit lane, run
// over slices of equal length.
type loop struct {
	name, doc string
	slices    []parameter
	scalars   []parameter
	code      []*value
	results   []*value // reductions
}

type parameter struct{ name, goType string }

// size is that of one element, in bytes.
func (p parameter) size() int {
	if p.goType == "uint16" {
		return 2
	}
	return 4
}

type kind int

const (
	constant kind = iota
	scalar
	index
	load
	store
	compute
	cast // between float32 and its bits
	reduce
)

// value is one step of a loop.
type value struct {
	kind  kind
	args  []*value
	float bool
	param parameter // of a scalar, load or store
	bits  uint32    // of a constant, or the start of a reduction
	op    operation
	// In interleaved code: which vector the step works on, and what it is a copy of.
	vector   int
	original *value
}

// operation says how to compute a value in each language.
type operation struct {
	golang string // a format for the arguments
	x86    string // ends in * if it takes x86.suffix
	arm    string // a key of encodings
	shift  int    // an immediate operand, if not 0
}

func (l *loop) emit(v value) *value {
	l.code = append(l.code, &v)
	return &v
}

// slice declares a parameter of []float32, []uint16 or []uint32.
func (l *loop) slice(name, element string) parameter {
	l.slices = append(l.slices, parameter{name, element})
	return parameter{name, element}
}

func (l *loop) floats(name string) parameter { return l.slice(name, "float32") }

func (l *loop) load(p parameter) *value {
	return l.emit(value{kind: load, param: p, float: p.goType == "float32"})
}

func (l *loop) input(name string) *value { return l.load(l.floats(name)) }

func (l *loop) store(p parameter, v *value) { l.emit(value{kind: store, param: p, args: []*value{v}}) }

func (l *loop) scalar(name, goType string) *value {
	l.scalars = append(l.scalars, parameter{name, goType})
	return &value{kind: scalar, param: parameter{name, goType}, float: goType == "float32"}
}

func (l *loop) factor(name string) *value { return l.scalar(name, "float32") }

func number(x float32) *value { return &value{kind: constant, bits: math.Float32bits(x), float: true} }

func word(bits uint32) *value { return &value{kind: constant, bits: bits} }

func (l *loop) index() *value { return l.emit(value{kind: index}) }

func (l *loop) apply(op operation, args ...*value) *value {
	return l.emit(value{kind: compute, op: op, args: args, float: args[0].float})
}

var (
	addFloats        = operation{golang: "%s + %s", x86: "VADDPS", arm: "fadd 4s"}
	subtractFloats   = operation{golang: "%s - %s", x86: "VSUBPS", arm: "fsub 4s"}
	multiplyFloats   = operation{golang: "%s * %s", x86: "VMULPS", arm: "fmul 4s"}
	divideFloats     = operation{golang: "%s / %s", x86: "VDIVPS", arm: "fdiv 4s"}
	maximum          = operation{golang: "max(%s, %s)", x86: "VMAXPS", arm: "fmax 4s"}
	minimum          = operation{golang: "min(%s, %s)", x86: "VMINPS", arm: "fmin 4s"}
	squareRoot       = operation{golang: "float32(math.Sqrt(float64(%s)))", x86: "VSQRTPS", arm: "fsqrt 4s"}
	fusedMultiplyAdd = operation{golang: "%s*%s + %s"} // each machine's multiplyAdd
	addWords         = operation{golang: "%s + %s", x86: "VPADDD", arm: "add 4s"}
	subtractWords    = operation{golang: "%s - %s", x86: "VPSUBD", arm: "sub 4s"}
	multiplyWords    = operation{golang: "%s * %s", x86: "VPMULLD", arm: "mul 4s"}
	andWords         = operation{golang: "%s & %s", x86: "VPAND*", arm: "and 16b"}
	xorWords         = operation{golang: "%s ^ %s", x86: "VPXOR*", arm: "eor 16b"}
	spreadSign       = operation{"uint32(int32(%s) >> 31)", "VPSRAD", "sshr 4s", 31}
)

func (l *loop) binary(floats, words operation, x, y *value) *value {
	if x.float {
		return l.apply(floats, x, y)
	}
	return l.apply(words, x, y)
}

func (l *loop) add(x, y *value) *value { return l.binary(addFloats, addWords, x, y) }
func (l *loop) sub(x, y *value) *value { return l.binary(subtractFloats, subtractWords, x, y) }
func (l *loop) mul(x, y *value) *value { return l.binary(multiplyFloats, multiplyWords, x, y) }
func (l *loop) div(x, y *value) *value { return l.apply(divideFloats, x, y) }
func (l *loop) and(x, y *value) *value { return l.apply(andWords, x, y) }
func (l *loop) xor(x, y *value) *value { return l.apply(xorWords, x, y) }
func (l *loop) sqrt(x *value) *value   { return l.apply(squareRoot, x) }

// atLeast and atMost put x second, where x86 lets a NaN through.
func (l *loop) atLeast(limit, x *value) *value { return l.apply(maximum, limit, x) }
func (l *loop) atMost(limit, x *value) *value  { return l.apply(minimum, limit, x) }

// fma is x*y + z.
func (l *loop) fma(x, y, z *value) *value { return l.apply(fusedMultiplyAdd, x, y, z) }

func (l *loop) left(x *value, n int) *value {
	return l.apply(operation{fmt.Sprintf("%%s << %d", n), "VPSLLD", "shl 4s", n}, x)
}

func (l *loop) right(x *value, n int) *value {
	return l.apply(operation{fmt.Sprintf("%%s >> %d", n), "VPSRLD", "ushr 4s", n}, x)
}

// where is v if x > y, for words under 2³¹, and 0 otherwise.
func (l *loop) where(x, y, v *value) *value {
	mask := l.apply(spreadSign, l.sub(y, x))
	return l.asFloat(l.and(mask, l.asWord(v)))
}

func (l *loop) asWord(x *value) *value {
	return l.emit(value{kind: cast, args: []*value{x}, op: operation{golang: "math.Float32bits(%s)"}})
}

func (l *loop) asFloat(x *value) *value {
	return l.emit(value{kind: cast, args: []*value{x}, op: operation{golang: "math.Float32frombits(%s)"}, float: true})
}

func (l *loop) reduce(op operation, start float32, x *value) {
	l.results = append(l.results, l.emit(value{kind: reduce, op: op, bits: math.Float32bits(start), args: []*value{x}}))
}

// sum and greatest each add a result to the loop.
func (l *loop) sum(x *value)      { l.reduce(addFloats, 0, x) }
func (l *loop) greatest(x *value) { l.reduce(maximum, -math.MaxFloat32, x) }

// join formats each parameter, given its name and type.
func join(params []parameter, format string) string {
	var out strings.Builder
	for _, p := range params {
		fmt.Fprintf(&out, format, p.name, p.goType)
	}
	return out.String()
}

func (l *loop) resultNames() string {
	names := make([]string, len(l.results))
	for i := range names {
		names[i] = fmt.Sprint("r", i)
	}
	return strings.Join(names, ", ")
}

func (l *loop) resultList() string {
	if len(l.results) == 0 {
		return ""
	}
	return "(" + l.resultNames() + " float32)"
}

// signature is that of the assembly, which takes a whole number of vectors.
func (l *loop) signature() string {
	return fmt.Sprintf("%sVectors(lanes, n int%s%s) %s", l.name, join(l.slices, ", %s *%s"), join(l.scalars, ", %s %s"), l.resultList())
}
