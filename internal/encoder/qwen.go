package encoder

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"pathfinder/kernels"
)

// qwen is the family of Qwen2.5-VL: images of any size, placed by RoPE, and seen
// through windows in most layers.
type qwen struct {
	window int   // cells along a window's side
	whole  []int // the layers that see a whole image
	theta  float64
}

func parseQwen(config []byte) (TowerConfig, error) {
	type vision struct {
		Layers     int    `json:"depth"`
		Hidden     int    `json:"hidden_size"`
		MLP        int    `json:"intermediate_size"`
		Heads      int    `json:"num_heads"`
		Activation string `json:"hidden_act"`
		Patch      int    `json:"patch_size"`
		Frames     int    `json:"temporal_patch_size"`
		Merge      int    `json:"spatial_merge_size"`
		Window     int    `json:"window_size"`
		Out        int    `json:"out_hidden_size"`
		Whole      []int  `json:"fullatt_block_indexes"`
		RoPE       struct {
			Theta float64 `json:"rope_theta"`
		} `json:"rope_parameters"`
	}
	v := vision{
		Layers: 32, Hidden: 3584, MLP: 3420, Heads: 16, Activation: "silu",
		Patch: 14, Frames: 2, Merge: 2, Window: 112, Out: 3584, Whole: []int{7, 15, 23, 31},
	}
	v.RoPE.Theta = 1e4
	file := struct {
		Vision *vision `json:"vision_config"`
	}{&v}
	if err := json.Unmarshal(config, &file); err != nil {
		return TowerConfig{}, err
	}
	c := TowerConfig{
		Patch: v.Patch, Frames: v.Frames, Merge: v.Merge, Out: v.Out,
		shape: shape{hidden: v.Hidden, mlp: v.MLP, layers: v.Layers, heads: v.Heads, eps: 1e-6, gated: true},
	}
	switch err := c.check(); {
	case err != nil:
		return c, err
	case v.Activation != "silu":
		return c, fmt.Errorf("hidden_act %q is not supported, only silu", v.Activation)
	case v.Window < v.Patch*v.Merge || v.Window > maxWidth:
		return c, fmt.Errorf("window_size is %d, but must be from %d to %d", v.Window, v.Patch*v.Merge, maxWidth)
	case v.RoPE.Theta < 1:
		return c, fmt.Errorf("rope_theta is %v, but must be at least 1", v.RoPE.Theta)
	}
	c.family = qwen{window: v.Window / v.Merge / v.Patch, whole: v.Whole, theta: v.RoPE.Theta}
	return c, nil
}

func (qwen) naming() naming {
	const block = "visual.blocks.%d."
	return naming{
		attentionNorm: block + "norm1", qkv: []string{block + "attn.qkv"}, out: block + "attn.proj",
		mlpNorm: block + "norm2", up: []string{block + "mlp.gate_proj", block + "mlp.up_proj"}, down: block + "mlp.down_proj",
		lone: "visual.merger.ln_q",
	}
}

type qwenEnds struct {
	qwen
	*Tower
	embed, angles kernels.Tensor
	mix, reduce   linear // the merger
	turns         [][]float32
}

func (q qwen) plan(t *Tower) ends {
	c, joined := t.Config, t.hidden*t.Config.cell()
	return &qwenEnds{
		qwen: q, Tower: t,
		embed:  t.newMatrix("visual.patch_embed.proj.weight", t.hidden, channels, c.Frames, c.Patch, c.Patch),
		angles: t.work.New(kernels.F32, t.capacity, t.headDim()),
		mix:    t.newLinear(joined, joined, "visual.merger.mlp.0"),
		reduce: t.newLinear(joined, c.Out, "visual.merger.mlp.2"),
	}
}

// arrange cuts windows from the top left, so those at the other edges may be smaller.
func (e *qwenEnds) arrange(g Grid) (order []place, windows []int) {
	m := e.Config.Merge
	rows, cols := g.Rows/m, g.Cols/m // of cells
	for top := 0; top < rows; top += e.window {
		for left := 0; left < cols; left += e.window {
			before := len(order)
			for row := top; row < min(top+e.window, rows); row++ {
				for col := left; col < min(left+e.window, cols); col++ {
					for i := range m * m {
						order = append(order, place{(row*cols+col)*m*m + i, row*m + i/m, col*m + i%m})
					}
				}
			}
			windows = append(windows, len(order)-before)
		}
	}
	return order, windows
}

func (e *qwenEnds) start(patches kernels.Tensor, order []place, images, windows kernels.Segments) pass {
	e.project(e.stream, patches, e.embed)
	p := pass{rows: len(order), angles: e.angles.Slice(0, len(order))}
	// Half of a head's frequencies follow the row, and half the column.
	angles, n := make([]float32, 0, p.angles.Len()), e.headDim()/4
	for _, at := range order {
		row, col := e.turn(at.row), e.turn(at.col)
		angles = append(append(append(append(angles, row[:n]...), col[:n]...), row[n:]...), col[n:]...)
	}
	kernels.Write(e.ops, p.angles, angles)
	p.segments = func(layer int) kernels.Segments {
		if slices.Contains(e.whole, layer) {
			return images
		}
		return windows
	}
	return p
}

// turn returns the cosines and then the sines of a position on one axis.
func (e *qwenEnds) turn(position int) []float32 {
	for n := e.headDim() / 4; len(e.turns) <= position; {
		turn := make([]float32, 2*n)
		for i := range n {
			angle := float32(len(e.turns)) * float32(math.Pow(e.theta, -float64(i)/float64(n)))
			sin, cos := math.Sincos(float64(angle))
			turn[i], turn[n+i] = float32(cos), float32(sin)
		}
		e.turns = append(e.turns, turn)
	}
	return e.turns[position]
}

func (e *qwenEnds) finish(cells kernels.Tensor) kernels.Tensor {
	mixed := e.project(e.wide, cells, e.mix.weight)
	e.ops.GELU(mixed, e.mix.bias, kernels.Erf)
	features := e.project(e.features, mixed, e.reduce.weight)
	e.ops.AddBias(features, e.reduce.bias)
	return features
}
