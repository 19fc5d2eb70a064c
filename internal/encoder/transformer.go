// Package encoder has the frozen networks: the vision towers of Qwen2.5-VL and
// SmolVLM, and RoBERTa. They are one transformer between different ends.
//
// As with the decoder, memory is planned before it is taken: Bytes says what
// Load will need. On the CPU, a result never depends on what shares its pass.
package encoder

import (
	"fmt"
	"slices"

	"pathfinder/internal/weights"
	"pathfinder/kernels"
)

// naming is what a file calls a transformer's modules. All but lone are formats
// for a layer's number.
type naming struct {
	attentionNorm, mlpNorm string
	qkv, up                []string
	out, down              string
	lone                   string // the norm after all layers, or with normAfter, before them
}

type linear struct{ weight, bias kernels.Tensor }

type norm struct{ gain, bias kernels.Tensor }

type layer struct{ qkv, out, up, down linear }

// transformer holds the layers, and the activations of one pass through them.
type transformer struct {
	shape
	ops       kernels.Backend
	precision kernels.DType
	capacity  int // rows in a pass

	params *weights.Set
	stack  []layer
	norms  []norm // in the order met: one before each attention and MLP, and one at the end

	work                 kernels.Block
	stream               kernels.Tensor // F32; products are added straight to it
	normed, wide, narrow kernels.Tensor
	ids, table           kernels.Tensor
}

// rowAlignment keeps rows on the 16-byte boundaries that cuBLAS needs for its
// fast kernels. An MLP of another width, such as 3420, is padded with zeros.
const rowAlignment = 8

// newTransformer plans for sequences of up to longest rows.
func newTransformer(backend kernels.Backend, s shape, names naming, precision kernels.DType, longest int) *transformer {
	t := &transformer{
		shape: s, ops: backend, precision: precision,
		capacity: max(longest, backend.Device().BatchTokens), params: weights.NewSet(precision),
	}
	for i := range s.layers {
		at := func(formats ...string) (names []string) {
			for _, format := range formats {
				names = append(names, fmt.Sprintf(format, i))
			}
			return names
		}
		t.stack = append(t.stack, layer{
			qkv:  t.newLinear(s.hidden, 3*s.hidden/len(names.qkv), at(names.qkv...)...),
			out:  t.newLinear(s.hidden, s.hidden, at(names.out)...),
			up:   t.newLinear(s.hidden, s.mlp, at(names.up...)...),
			down: t.newLinear(s.mlp, s.hidden, at(names.down)...),
		})
		for _, name := range at(names.attentionNorm, names.mlpNorm) {
			t.norms = append(t.norms, t.newNorm(name))
		}
	}
	if lone := t.newNorm(names.lone); s.normAfter {
		t.norms = slices.Insert(t.norms, 0, lone)
	} else {
		t.norms = append(t.norms, lone)
	}

	mlp := kernels.RoundUp(s.mlp, rowAlignment)
	t.stream, t.normed = t.work.New(kernels.F32, t.capacity, s.hidden), t.work.New(precision, t.capacity, s.hidden)
	t.wide = t.work.New(precision, t.capacity, max(3*s.hidden, mlp*len(names.up)))
	t.narrow = t.work.New(precision, t.capacity, max(s.hidden, mlp))
	t.ids, t.table = t.work.New(kernels.I32, t.capacity, 1), t.work.New(kernels.I32, 2*t.capacity, 4)
	return t
}

// newLinear stacks modules that each map in channels to out.
func (t *transformer) newLinear(in, out int, modules ...string) linear {
	var matrices, vectors []weights.Piece
	for _, name := range modules {
		size := kernels.RoundUp(out, rowAlignment)
		matrices = append(matrices, weights.Piece{Name: name + ".weight", Size: size, Shape: []int{out, in}})
		vectors = append(vectors, weights.Piece{Name: name + ".bias", Size: size, Shape: []int{out}})
	}
	return linear{t.params.Matrix(kernels.RoundUp(in, rowAlignment), matrices...).Value, t.params.Vector(vectors...).Value}
}

func (t *transformer) newNorm(module string) (n norm) {
	n.gain = t.newVector(module + ".weight")
	if t.layerNorm {
		n.bias = t.newVector(module + ".bias")
	}
	return n
}

func (t *transformer) newVector(name string) kernels.Tensor {
	return t.params.Vector(weights.Piece{Name: name, Size: t.hidden}).Value
}

// newMatrix plans a weight whose file has the given shape, of two axes or more.
func (t *transformer) newMatrix(name string, shape ...int) kernels.Tensor {
	cols := 1
	for _, size := range shape[1:] {
		cols *= size
	}
	return t.params.Matrix(cols, weights.Piece{Name: name, Size: shape[0], Shape: shape}).Value
}
