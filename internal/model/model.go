// Package model is the decoder of Llama, SmolLM2, SmolVLM and Qwen, with its backward
// pass and LoRA, written once over kernels.Backend.
//
// Memory is planned before it is taken: Open and New read only shapes, Bytes
// says what the weights need, and Load brings them to the device.
package model

import (
	"cmp"
	"fmt"
	"slices"

	"pathfinder/internal/weights"
	"pathfinder/kernels"
)

// Model is a decoder's weights, with up to two adapters on top: the one that
// it was saved with, and one being trained. Adapters are never merged into the
// weights, where BF16 would round a small update away.
type Model struct {
	Config
	Backend   kernels.Backend
	Precision kernels.DType
	Eyes      Eyes // set by the caller, if prompts have images

	files             Files
	base              *weights.Set
	embed, head, norm *Param
	layers            []layer
	linears           []*linear
	frozen, trained   *Adapter
	angles            angles
}

// Param is a tensor of weights.
type Param = weights.Param

type layer struct {
	attentionGain, mlpGain *Param
	queryGain, keyGain     *Param // nil without Config.HeadNorm
	qkv, out, gateUp, down *linear
}

// linear is one or more projections of the same input, stacked to be one product.
type linear struct {
	index        int // in Model.linears
	weight, bias *Param
	modules      []weights.Piece
}

// New plans a model whose weights will come from LoadFrom.
func New(backend kernels.Backend, c Config, precision kernels.DType) *Model {
	m := &Model{Config: c, Backend: backend, Precision: precision, base: weights.NewSet(precision), angles: angles{rope: c.rope, dim: c.Heads.Dim}}
	m.embed = m.base.Matrix(c.Hidden, weights.Piece{Name: c.family.files + "embed_tokens.weight", Size: c.Vocabulary})
	q, kv := c.Heads.Query*c.Heads.Dim, c.Heads.KV*c.Heads.Dim
	for i := range c.Layers {
		in := func(name string, size int) weights.Piece {
			return weights.Piece{Name: fmt.Sprintf("%slayers.%d.%s", c.family.files, i, name), Size: size}
		}
		l := layer{
			attentionGain: m.base.Vector(in("input_layernorm.weight", c.Hidden)),
			qkv:           m.newLinear(c.Hidden, c.QKVBias, in("self_attn.q_proj", q), in("self_attn.k_proj", kv), in("self_attn.v_proj", kv)),
			out:           m.newLinear(q, c.OutBias, in("self_attn.o_proj", c.Hidden)),
			mlpGain:       m.base.Vector(in("post_attention_layernorm.weight", c.Hidden)),
			gateUp:        m.newLinear(c.Hidden, false, in("mlp.gate_proj", c.MLP), in("mlp.up_proj", c.MLP)),
			down:          m.newLinear(c.MLP, false, in("mlp.down_proj", c.Hidden)),
		}
		if c.HeadNorm {
			l.queryGain = m.base.Vector(in("self_attn.q_norm.weight", c.Heads.Dim))
			l.keyGain = m.base.Vector(in("self_attn.k_norm.weight", c.Heads.Dim))
		}
		m.layers = append(m.layers, l)
	}
	m.norm, m.head = m.base.Vector(weights.Piece{Name: c.family.files + "norm.weight", Size: c.Hidden}), m.embed
	if !c.Tied {
		m.head = m.base.Matrix(c.Hidden, weights.Piece{Name: headName, Size: c.Vocabulary})
	}
	return m
}

const headName = "lm_head.weight"

func (m *Model) newLinear(in int, bias bool, modules ...weights.Piece) *linear {
	l := &linear{index: len(m.linears), modules: weights.Stack(modules)}
	l.weight = m.base.Matrix(in, l.named("%s.weight", 0)...)
	if bias {
		l.bias = m.base.Vector(l.named("%s.bias", 0)...)
	}
	m.linears = append(m.linears, l)
	return l
}

// named returns a piece for each module, of the given size unless that is 0.
func (l *linear) named(format string, size int) (pieces []weights.Piece) {
	for _, module := range l.modules {
		pieces = append(pieces, weights.Piece{Name: fmt.Sprintf(format, module.Name), Size: cmp.Or(size, module.Size)})
	}
	return pieces
}

// adapters lists those that the model has, the trained one first.
func (m *Model) adapters() []*Adapter {
	return slices.DeleteFunc([]*Adapter{m.trained, m.frozen}, func(a *Adapter) bool { return a == nil })
}

func (m *Model) paramSets() []*weights.Set {
	sets := []*weights.Set{m.base}
	for _, a := range m.adapters() {
		sets = append(sets, a.params)
	}
	return sets
}

// Trainable returns what training changes: the new adapter, or else the weights.
func (m *Model) Trainable() []*Param {
	if m.trained != nil {
		return m.trained.params.List
	}
	return m.base.List
}

// Bytes is the device memory that Load takes.
func (m *Model) Bytes() (n int) {
	for _, set := range m.paramSets() {
		n += set.Block.Size
	}
	return n
}

// TowerBytes is the device memory that the model's eyes take beside that.
func (m *Model) TowerBytes() int {
	if m.Eyes == nil {
		return 0
	}
	return m.Eyes.Bytes()
}

// Free releases the weights.
func (m *Model) Free() {
	for _, set := range m.paramSets() {
		set.Block.Free()
	}
}

// Size spells a number of bytes for people.
func Size(bytes int) string {
	if bytes < 1e9 {
		return fmt.Sprintf("%d MB", kernels.CeilDiv(bytes, 1e6))
	}
	return fmt.Sprintf("%.1f GB", float64(bytes)/1e9)
}
