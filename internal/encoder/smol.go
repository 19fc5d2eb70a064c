package encoder

import (
	"cmp"
	"encoding/json"
	"fmt"

	"pathfinder/kernels"
)

// smol is the family of SmolVLM: SigLIP on tiles of one size, with learned positions.
type smol struct{}

func parseSmol(config []byte) (TowerConfig, error) {
	var f struct {
		Merge  int `json:"scale_factor"`
		Vision struct {
			bertFile
			Side  int `json:"image_size"`
			Patch int `json:"patch_size"`
		} `json:"vision_config"`
		Text struct {
			Hidden int `json:"hidden_size"`
		} `json:"text_config"`
	}
	v := &f.Vision
	v.bertFile = bertFile{Layers: 12, Hidden: 1152, MLP: 3072, Heads: 16, Activation: "gelu_pytorch_tanh", Eps: 1e-6}
	v.Side, v.Patch, f.Merge, f.Text.Hidden = 224, 32, 2, 4096
	if err := json.Unmarshal(config, &f); err != nil {
		return TowerConfig{}, err
	}
	s, err := v.shape()
	c := TowerConfig{Patch: v.Patch, Frames: 1, Merge: f.Merge, Side: v.Side, Out: f.Text.Hidden, shape: s, family: smol{}}
	if err := cmp.Or(err, c.check(size{"image_size", c.Side, 4096})); err != nil {
		return c, err
	}
	if side := c.Side / c.Patch; side == 0 || side%c.Merge != 0 {
		return c, fmt.Errorf("scale_factor %d does not divide the %d patches along a side", c.Merge, side)
	}
	return c, nil
}

const smolPrefix = "model.vision_model."

func (smol) naming() naming {
	const layer = smolPrefix + "encoder.layers.%d."
	return naming{
		attentionNorm: layer + "layer_norm1", out: layer + "self_attn.out_proj",
		qkv:     []string{layer + "self_attn.q_proj", layer + "self_attn.k_proj", layer + "self_attn.v_proj"},
		mlpNorm: layer + "layer_norm2", up: []string{layer + "mlp.fc1"}, down: layer + "mlp.fc2",
		lone: smolPrefix + "post_layernorm",
	}
}

type smolEnds struct {
	*Tower
	embed     linear
	positions kernels.Tensor
	connector kernels.Tensor
}

func (smol) plan(t *Tower) ends {
	const embeddings = smolPrefix + "embeddings."
	c, side := t.Config, t.Config.Side/t.Config.Patch
	return smolEnds{
		Tower: t,
		embed: linear{
			t.newMatrix(embeddings+"patch_embedding.weight", t.hidden, channels, c.Patch, c.Patch),
			t.newVector(embeddings + "patch_embedding.bias"),
		},
		positions: t.newMatrix(embeddings+"position_embedding.weight", side*side, t.hidden),
		connector: t.newMatrix("model.connector.modality_projection.proj.weight", c.Out, t.hidden*c.cell()),
	}
}

// arrange is the pixel shuffle. The layers do not mind the order, so it can come first.
func (e smolEnds) arrange(g Grid) (order []place, windows []int) {
	m := e.Config.Merge
	for top := 0; top < g.Rows; top += m {
		for left := 0; left < g.Cols; left += m {
			for i := range m * m {
				row, col := top+i/m, left+i%m
				order = append(order, place{row*g.Cols + col, row, col})
			}
		}
	}
	return order, []int{len(order)}
}

func (e smolEnds) start(patches kernels.Tensor, order []place, images, _ kernels.Segments) pass {
	e.project(e.stream, patches, e.embed.weight)
	ids := make([]int32, len(order))
	for i, at := range order {
		ids[i] = int32(at.index)
	}
	return pass{
		rows: len(order), delta: e.lookUp(e.positions, ids), offset: e.embed.bias,
		segments: func(int) kernels.Segments { return images },
	}
}

func (e smolEnds) finish(cells kernels.Tensor) kernels.Tensor {
	return e.project(e.features, cells, e.connector)
}
