package encoder

import (
	"fmt"

	"pathfinder/kernels"
)

// shape is what a transformer computes.
type shape struct {
	hidden, mlp, layers, heads int
	eps                        float32
	layerNorm                  bool // or else RMSNorm
	normAfter                  bool // the residual stream itself is normalised, as in BERT
	gated                      bool // SwiGLU, or else GELU
	curve                      kernels.Curve
}

func (s shape) headDim() int { return s.hidden / s.heads }

// size is a number from a config, with the most that is not a damaged file.
type size struct {
	name        string
	value, most int
}

const (
	maxWidth  = 1 << 16
	maxLayers = 1 << 10
)

// check tests the shape, and the other sizes of its network.
func (s shape) check(others ...size) error {
	own := []size{
		{"hidden_size", s.hidden, maxWidth}, {"intermediate_size", s.mlp, maxWidth},
		{"the number of layers", s.layers, maxLayers}, {"the number of heads", s.heads, maxWidth},
	}
	for _, size := range append(own, others...) {
		if size.value < 1 || size.value > size.most {
			return fmt.Errorf("%s is %d, but must be from 1 to %d", size.name, size.value, size.most)
		}
	}
	switch {
	case s.hidden%(4*s.heads) != 0 || s.hidden%rowAlignment != 0:
		return fmt.Errorf("hidden_size %d must be a multiple of %d, and give each of %d heads a multiple of 4", s.hidden, rowAlignment, s.heads)
	case s.eps <= 0:
		return fmt.Errorf("layer_norm_eps is %v, but must be positive", s.eps)
	}
	return nil
}

func parseCurve(activation string) (kernels.Curve, error) {
	switch activation {
	case "gelu":
		return kernels.Erf, nil
	case "gelu_pytorch_tanh", "gelu_new":
		return kernels.Tanh, nil
	}
	return 0, fmt.Errorf("hidden_act %q is not supported, only gelu, gelu_new and gelu_pytorch_tanh", activation)
}

// bertFile is the keys that SigLIP's config shares with RoBERTa's.
type bertFile struct {
	Layers     int     `json:"num_hidden_layers"`
	Hidden     int     `json:"hidden_size"`
	MLP        int     `json:"intermediate_size"`
	Heads      int     `json:"num_attention_heads"`
	Activation string  `json:"hidden_act"`
	Eps        float32 `json:"layer_norm_eps"`
}

func (f bertFile) shape() (shape, error) {
	curve, err := parseCurve(f.Activation)
	return shape{hidden: f.Hidden, mlp: f.MLP, layers: f.Layers, heads: f.Heads, eps: f.Eps, layerNorm: true, curve: curve}, err
}
