package main

import (
	"math"

	"pathfinder/kernels"
)

// loops describes the element-wise kernels. A slice that is written may be one
// that is read.
func loops() (all []*loop) {
	def := func(name, doc string, body func(l *loop)) {
		l := &loop{name: name, doc: doc}
		body(l)
		all = append(all, l)
	}
	conversions(def)
	arithmetic(def)
	probabilities(def)
	layers(def)
	encoders(def)
	return all
}

type definer func(name, doc string, body func(l *loop))

func conversions(def definer) {
	def("widen", "converts from BF16.", func(l *loop) {
		l.store(l.floats("dst"), l.asFloat(l.left(l.load(l.slice("x", "uint16")), 16)))
	})
	def("narrow", "converts to BF16 as kernels.Round does.", func(l *loop) {
		l.store(l.slice("dst", "uint16"), l.round(l.input("x")))
	})
	def("narrowStochastic", "converts to BF16 as kernels.RoundStochastic does, with key's noise.", func(l *loop) {
		dst, bits := l.slice("dst", "uint16"), l.asWord(l.input("x"))
		l.store(dst, l.right(l.add(bits, l.right(l.noise(), 16)), 16))
	})
	def("pair", "puts x in the low halves of dst and y in the high ones.", func(l *loop) {
		l.store(l.slice("dst", "uint32"), l.xor(l.load(l.slice("x", "uint16")), l.left(l.load(l.slice("y", "uint16")), 16)))
	})
}

func arithmetic(def definer) {
	def("sum", "returns the sum of x.", func(l *loop) { l.sum(l.input("x")) })
	def("dot", "returns the sum of x*y.", func(l *loop) { l.sum(l.mul(l.input("x"), l.input("y"))) })
	def("greatest", "returns the maximum of x.", func(l *loop) { l.greatest(l.input("x")) })
	def.both("scale", "sets dst = a*x.", func(l typed) {
		l.write(l.row("dst"), l.mul(l.input("x"), l.factor("a")))
	})
	def.both("add", "sets dst = x + a*y.", func(l typed) {
		dst, x := l.floats("dst"), l.input("x")
		l.store(dst, l.fma(l.read(l.row("y")), l.factor("a"), x))
	})
	def.both("product", "sets dst = a*x*y.", func(l typed) {
		l.write(l.row("dst"), l.mul(l.mul(l.input("x"), l.factor("a")), l.input("y")))
	})
}

func probabilities(def definer) {
	exponentials := func(l *loop) (e, exponent *value) {
		dst := l.floats("dst")
		e, exponent = l.exp(l.fma(l.input("x"), l.factor("scale"), l.factor("shift")))
		l.store(dst, e)
		l.sum(e)
		return e, exponent
	}
	def("exp", "sets dst = exp(scale*x + shift), and returns its sum.", func(l *loop) { exponentials(l) })
	def("expNarrow", "is exp with dst in BF16, and the sum taken before rounding.", func(l *loop) {
		dst := l.slice("dst", "uint16")
		e, _ := l.exp(l.fma(l.input("x"), l.factor("scale"), l.factor("shift")))
		l.sum(e)
		l.store(dst, l.round(e))
	})
	def("expMoment", "is exp, and also returns the sum of dst*log(dst).", func(l *loop) { l.sum(l.mul(exponentials(l))) })
	def.both("softmaxBackward", "turns scores into probabilities p, and their gradient dp into the scores'.", func(l typed) {
		ps, dScores, scale := l.row("p"), l.row("dScores"), l.factor("scale")
		scores, dp := l.input("scores"), l.input("dp")
		p, _ := l.exp(l.fma(scores, scale, l.input("shift")))
		l.write(dScores, l.mul(l.mul(p, scale), l.sub(dp, l.input("mean"))))
		l.write(ps, p)
	})
	def("above", "returns the count and sum of the p >= 0 whose bits exceed limit.", func(l *loop) {
		p, limit := l.input("p"), l.scalar("limit", "uint32")
		bits := l.asWord(p)
		l.sum(l.where(bits, limit, number(1)))
		l.sum(l.where(bits, limit, p))
	})
	def("keepAbove", "clears the p >= 0 whose bits do not exceed limit, and returns the sum.", func(l *loop) {
		p := l.floats("p")
		x := l.load(p)
		kept := l.where(l.asWord(x), l.scalar("limit", "uint32"), x)
		l.store(p, kept)
		l.sum(kept)
	})
}

func layers(def definer) {
	def.both("normMoments", "returns the sums of x*x and of d*gain*x.", func(l typed) {
		d, x := l.read(l.row("d")), l.input("x")
		l.sum(l.mul(x, x))
		l.sum(l.mul(l.mul(d, l.input("gain")), x))
	})
	def.both("normGradient", "adds scale*d*gain + pull*x to dx, copies that to dst, and adds scale*d*x to dGain.", func(l typed) {
		dst, dxs, dGain := l.row("dst"), l.floats("dx"), l.floats("dGain")
		d, x := l.mul(l.read(l.row("d")), l.factor("scale")), l.input("x")
		l.store(dGain, l.fma(d, x, l.load(dGain)))
		dx := l.add(l.fma(x, l.factor("pull"), l.mul(d, l.input("gain"))), l.load(dxs))
		l.store(dxs, dx)
		l.write(dst, dx)
	})
	def.both("swiglu", "sets dst = silu(gate) * up.", func(l typed) {
		dst, gate := l.row("dst"), l.read(l.row("gate"))
		l.write(dst, l.mul(l.mul(gate, l.sigmoid(gate)), l.read(l.row("up"))))
	})
	def.both("swigluBackward", "sets the gradients of gate and up from the result's, d.", func(l typed) {
		dGate, dUp := l.row("dGate"), l.row("dUp")
		d, gate, up := l.read(l.row("d")), l.read(l.row("gate")), l.read(l.row("up"))
		s := l.sigmoid(gate)
		ds := l.mul(d, s)
		l.write(dGate, l.mul(l.mul(ds, up), l.fma(gate, l.sub(number(1), s), number(1))))
		l.write(dUp, l.mul(ds, gate))
	})
	def("rotate", "turns each point (x, y), in the direction of sign.", func(l *loop) {
		xs, ys := l.floats("x"), l.floats("y")
		x, y, cos, sin := l.load(xs), l.load(ys), l.input("cos"), l.mul(l.input("sin"), l.factor("sign"))
		l.store(xs, l.sub(l.mul(x, cos), l.mul(y, sin)))
		l.store(ys, l.fma(y, cos, l.mul(x, sin)))
	})
	def.both("dropout", "sets dst = scale*x where 24 bits of key's noise exceed limit, and 0 elsewhere.", func(l typed) {
		dst, x := l.row("dst"), l.mul(l.read(l.row("x")), l.factor("scale"))
		l.write(dst, l.where(l.right(l.noise(), 8), l.scalar("limit", "uint32"), x))
	})
	def("adam", "updates m and v, then sets w = keep*w + step*m/(√v*unbias + eps).", func(l *loop) {
		ws, ms, vs := l.floats("w"), l.floats("m"), l.floats("v")
		g := l.mul(l.input("grad"), l.factor("scale"))
		blend := func(p parameter, x, beta *value) *value {
			mean := l.fma(l.load(p), beta, l.mul(x, l.sub(number(1), beta)))
			l.store(p, mean)
			return mean
		}
		m, v := blend(ms, g, l.factor("beta1")), blend(vs, l.mul(g, g), l.factor("beta2"))
		direction := l.div(m, l.fma(l.sqrt(v), l.factor("unbias"), l.factor("eps")))
		l.store(ws, l.fma(direction, l.factor("step"), l.mul(l.load(ws), l.factor("keep"))))
	})
}

func encoders(def definer) {
	def("center", "sets dst = x - mean, and returns the sum of its squares.", func(l *loop) {
		dst, x := l.floats("dst"), l.sub(l.input("x"), l.factor("mean"))
		l.store(dst, x)
		l.sum(l.mul(x, x))
	})
	def("affine", "sets x = a*x*gain + bias.", func(l *loop) {
		x := l.floats("x")
		l.store(x, l.fma(l.mul(l.load(x), l.factor("a")), l.input("gain"), l.input("bias")))
	})
	gelu := func(name string, curve func(l *loop, x *value) *value) {
		def(name, "sets x = gelu(x + bias).", func(l *loop) {
			x := l.floats("x")
			l.store(x, curve(l, l.add(l.load(x), l.input("bias"))))
		})
	}
	gelu("geluTanh", func(l *loop, x *value) *value {
		slope := float32(math.Sqrt(8 / math.Pi)) // (1 + tanh y)/2 is sigmoid(2y)
		return l.mul(x, l.sigmoid(l.mul(x, l.fma(l.mul(x, x), number(0.044715*slope), number(slope)))))
	})
	gelu("geluErf", func(l *loop, x *value) *value {
		size := l.asFloat(l.and(l.asWord(x), word(0x7fffffff)))
		return l.sub(l.atLeast(number(0), x), l.mul(size, l.normalTail(size)))
	})
}

// normalTail returns 1 - Φ(x) for x >= 0, to within 10⁻⁷: Abramowitz and Stegun, 26.2.17.
func (l *loop) normalTail(x *value) *value {
	t := l.div(number(1), l.fma(x, number(0.2316419), number(1)))
	series := number(1.330274429)
	for _, coefficient := range []float32{-1.821255978, 1.781477937, -0.356563782, 0.319381530} {
		series = l.fma(series, t, number(coefficient))
	}
	density, _ := l.exp(l.fma(l.mul(x, x), number(-0.5), number(float32(-math.Log(2*math.Pi)/2))))
	return l.mul(l.mul(series, t), density)
}

// round is kernels.Round.
func (l *loop) round(x *value) *value {
	bits := l.asWord(x)
	odd := l.and(l.right(bits, 16), word(1))
	return l.right(l.add(l.add(bits, word(0x7fff)), odd), 16)
}

// exp returns e^x to 3 parts in 10⁷, and x as clamped to
// ±88. At the lower bound the result is exactly 0.
func (l *loop) exp(x *value) (e, clamped *value) {
	x = l.atMost(number(88), l.atLeast(number(-88), x))
	// Adding 1.5·2²³ rounds to an integer n, and leaves n + 127 in the low bits.
	const magic, ln2High = 1.5*(1<<23) + 127, 0.693359375
	shifted := l.fma(x, number(math.Log2E), number(magic))
	n := l.sub(shifted, number(magic))
	r := l.fma(n, number(ln2High-math.Ln2), l.fma(n, number(-ln2High), x))
	e = number(1.0 / 720)
	for _, coefficient := range []float32{1.0 / 120, 1.0 / 24, 1.0 / 6, 1.0 / 2, 1, 1} {
		e = l.fma(e, r, number(coefficient))
	}
	return l.mul(e, l.asFloat(l.left(l.asWord(shifted), 23))), x
}

func (l *loop) sigmoid(x *value) *value {
	e, _ := l.exp(l.sub(number(0), x))
	return l.div(number(1), l.add(e, number(1)))
}

// noise is kernels.Noise(key, i), for a new parameter key.
func (l *loop) noise() *value {
	x := l.add(l.mul(l.index(), word(kernels.NoiseStride)), l.scalar("key", "uint32"))
	x = l.mul(l.xor(x, l.right(x, 16)), word(kernels.MixFirst))
	x = l.mul(l.xor(x, l.right(x, 15)), word(kernels.MixSecond))
	return l.xor(x, l.right(x, 16))
}
