package encoder

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pathfinder/kernels"
)

// Grid is the size of an image, in patches.
type Grid struct{ Rows, Cols int }

func (g Grid) len() int { return g.Rows * g.Cols }

// Image is normalised pixels, as the model's Hugging Face processor orders them.
// For Qwen2.5-VL that is its pixel_values. For SmolVLM it is one tile, with the
// patches in row order, each by channel, y and x.
type Image struct {
	Grid
	Patches []float32 // [Rows*Cols, PatchLen]
}

// TowerConfig is the shape of a vision tower.
type TowerConfig struct {
	Patch  int // pixels along a patch's side
	Frames int // copies of the picture in a patch
	Merge  int // patches along the side of a cell, which becomes one token
	Side   int // pixels along the side of every image, or 0 if they vary
	Out    int // the length of a token's features

	shape
	family family
}

// family is what sets one kind of tower apart.
type family interface {
	naming() naming
	// plan adds the family's own weights and activations to t.
	plan(t *Tower) ends
}

// ends are the parts of a tower before and after its layers.
type ends interface {
	// arrange lists an image's patches in the order in which the layers take
	// them, which keeps each cell's together, and cuts that into windows.
	arrange(g Grid) (order []place, windows []int)
	// start fills the stream from the patches at the given places.
	start(patches kernels.Tensor, order []place, images, windows kernels.Segments) pass
	// finish turns rows of joined cells into features.
	finish(cells kernels.Tensor) kernels.Tensor
}

// place is a patch's index in Image.Patches, and where it lies.
type place struct{ index, row, col int }

// ParseTower reads the tower's shape from the content of a model's config.json.
// Absent keys have the defaults of transformers' classes.
func ParseTower(config []byte) (c TowerConfig, err error) {
	var f struct {
		Type string `json:"model_type"`
	}
	if err := json.Unmarshal(config, &f); err != nil {
		return c, err
	}
	switch f.Type {
	case "qwen2_5_vl":
		c, err = parseQwen(config)
	case "idefics3", "smolvlm":
		c, err = parseSmol(config)
	default:
		return c, fmt.Errorf("model_type %q has no supported vision tower: use Qwen2.5-VL or SmolVLM", f.Type)
	}
	if err != nil {
		return c, fmt.Errorf("vision_config: %w", err)
	}
	return c, nil
}

func (c TowerConfig) check(others ...size) error {
	return c.shape.check(append(others,
		size{"patch_size", c.Patch, 256}, size{"temporal_patch_size", c.Frames, 16},
		size{"the number of patches merged along a side", c.Merge, 16}, size{"the width of a token's features", c.Out, maxWidth})...)
}

const channels = 3

// PatchLen is the number of values in a patch.
func (c TowerConfig) PatchLen() int { return channels * c.Frames * c.Patch * c.Patch }

// Tokens is how many rows of features an image gives.
func (c TowerConfig) Tokens(g Grid) int { return g.len() / c.cell() }

func (c TowerConfig) cell() int { return c.Merge * c.Merge }

// InTower tells the names of a tower's tensors from those of its decoder's.
func InTower(name string) bool {
	return slices.ContainsFunc([]string{"visual.", "model.visual.", "model.vision_model.", "model.connector."},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Tower turns images into the rows that a decoder takes for their tokens.
type Tower struct {
	Config TowerConfig
	*transformer
	ends              ends
	patches, features kernels.Tensor
}

// NewTower plans a tower for images of up to mostPatches each.
func NewTower(backend kernels.Backend, c TowerConfig, precision kernels.DType, mostPatches int) *Tower {
	t := &Tower{Config: c, transformer: newTransformer(backend, c.shape, c.family.naming(), precision, max(mostPatches, c.cell()))}
	t.patches = t.work.New(precision, t.capacity, c.PatchLen())
	t.features = t.work.New(precision, t.capacity/c.cell(), kernels.RoundUp(c.Out, rowAlignment))
	t.ends = c.family.plan(t)
	return t
}

// Load reads the tower's weights from a model folder.
func (t *Tower) Load(dir string) error {
	// Qwen2.5-VL is published under one name, and transformers now uses another.
	published := func(name string) string { return strings.Replace(name, "model.visual.", "visual.", 1) }
	return t.load(dir, published, func(name string) bool { return !InTower(name) || strings.HasSuffix(name, "inv_freq") })
}

// Encode returns each image's features, [Tokens, Out] in the tower's precision.
func (t *Tower) Encode(images []Image) ([][]byte, error) {
	lengths := make([]int, len(images))
	for i, image := range images {
		if err := t.admit(image); err != nil {
			return nil, err
		}
		lengths[i] = image.len()
	}
	var all [][]byte
	for from, to := range t.passes(lengths) {
		features, err := t.encode(images[from:to], lengths[from:to])
		if err != nil {
			return nil, err
		}
		all = append(all, features...)
	}
	return all, nil
}

func (t *Tower) admit(image Image) error {
	c, g := t.Config, image.Grid
	side := c.Side / c.Patch
	switch {
	case g.Rows < 1 || g.Cols < 1 || g.Rows%c.Merge != 0 || g.Cols%c.Merge != 0:
		return fmt.Errorf("an image of %d×%d patches is not made of whole cells of %d×%[3]d", g.Rows, g.Cols, c.Merge)
	case side > 0 && g != Grid{side, side}:
		return fmt.Errorf("an image has %d×%d patches, but the tower takes only %d×%[3]d", g.Rows, g.Cols, side)
	case g.len() > t.capacity:
		return fmt.Errorf("an image has %d patches, but the tower was planned for %d", g.len(), t.capacity)
	case len(image.Patches) != g.len()*c.PatchLen():
		return fmt.Errorf("an image of %d patches has %d values, not %d", g.len(), len(image.Patches), g.len()*c.PatchLen())
	}
	return nil
}

// encode runs one pass. Patches are put in order on their way to the device and
// tokens on their way back, so that no kernel has to.
func (t *Tower) encode(images []Image, lengths []int) ([][]byte, error) {
	c := t.Config
	var order []place
	var windows []int
	var pixels []float32
	for _, image := range images {
		places, cuts := t.ends.arrange(image.Grid)
		pixels = slices.Grow(pixels, len(image.Patches))
		for _, p := range places {
			pixels = append(pixels, image.Patches[p.index*c.PatchLen():][:c.PatchLen()]...)
		}
		order, windows = append(order, places...), append(windows, cuts...)
	}
	patches := t.patches.Slice(0, len(order))
	kernels.WriteFloats(t.ops, patches, pixels)

	x := t.run(t.ends.start(patches, order, t.cut(0, lengths), t.cut(1, windows)))
	tokens := t.ends.finish(x.Reshape(x.Rows/c.cell(), x.Cols*c.cell()))
	rows, err := kernels.Read[byte](t.ops, tokens)

	features, width := make([][]byte, len(images)), c.Out*t.precision.Size()
	for i, image := range images {
		features[i] = make([]byte, c.Tokens(image.Grid)*width)
		for range c.Tokens(image.Grid) {
			token := order[0].row/c.Merge*(image.Cols/c.Merge) + order[0].col/c.Merge
			copy(features[i][token*width:], rows[:width])
			order, rows = order[c.cell():], rows[tokens.Cols*t.precision.Size():]
		}
	}
	return features, err
}
