package bertscore

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pathfinder/internal/device"
	"pathfinder/internal/encoder"
	"pathfinder/internal/tokenizer"
	"pathfinder/kernels"
)

// tunedLayers are bert-score's choices for roberta-large and roberta-base, by their depth.
var tunedLayers = map[int]int{24: 17, 12: 10}

// network turns texts into embeddings, and compares those.
type network struct {
	ops       kernels.Backend
	roberta   *encoder.RoBERTa
	tokenizer tokenizer.Plain
	prefix    string
	bos, eos  int32
	cache     *cache

	work                          kernels.Block
	candidate, reference, cosines kernels.Tensor
}

func open(dir string, s Settings, choice device.Choice) (*network, error) {
	n := &network{cache: newCache(cacheBytes)}
	if s.PrefixSpace {
		n.prefix = " "
	}
	c, err := n.read(dir)
	if err != nil {
		return nil, err
	}
	layers := cmp.Or(s.Layers, tunedLayers[c.Layers()], c.Layers())
	if layers > c.Layers() {
		return nil, fmt.Errorf("layers is %d, but the model in %s has only %d", layers, dir, c.Layers())
	}
	if n.ops, err = choice.Open(); err != nil {
		return nil, err
	}
	n.roberta = encoder.NewRoBERTa(n.ops, c, choice.Precision, layers)
	n.candidate, n.reference = n.work.New(choice.Precision, c.Context, c.Hidden()), n.work.New(choice.Precision, c.Context, c.Hidden())
	n.cosines = n.work.New(kernels.F32, c.Context, c.Context)
	if err := cmp.Or(n.work.Alloc(n.ops), n.roberta.Load(dir)); err != nil {
		return nil, errors.Join(err, n.close())
	}
	return n, nil
}

// read takes in all of a model but its weights.
func (n *network) read(dir string) (c encoder.TextConfig, err error) {
	path := filepath.Join(dir, "config.json")
	config, err := os.ReadFile(path)
	if err != nil {
		return c, fmt.Errorf("not a model folder: %w", err)
	}
	if c, err = encoder.ParseRoBERTa(config); err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	if c.Context <= marks {
		return c, fmt.Errorf("%s: max_position_embeddings leaves no room for text", path)
	}
	if n.tokenizer, err = tokenizer.LoadPlain(dir); err != nil {
		return c, err
	}
	var hasBOS, hasEOS bool
	n.bos, hasBOS = n.tokenizer.ID("<s>")
	n.eos, hasEOS = n.tokenizer.ID("</s>")
	if !hasBOS || !hasEOS {
		return c, fmt.Errorf("%s: its tokenizer lacks <s> or </s>, so it is not RoBERTa's", dir)
	}
	return c, nil
}

func (n *network) close() error {
	n.roberta.Free()
	n.work.Free()
	return n.ops.Close()
}

// marks is the number of tokens around a text: <s> and </s>.
const marks = 2

func (n *network) tokens(text string) []int32 {
	ids := n.tokenizer.Encode(n.prefix + text)
	return slices.Concat([]int32{n.bos}, ids[:min(len(ids), n.roberta.Config.Context-marks)], []int32{n.eos})
}

// embed returns, for each distinct text, a row of length 1 for each of its tokens.
func (n *network) embed(texts []string) (map[string][]float32, error) {
	found := map[string][]float32{}
	var missing []string
	var tokens [][]int32
	for _, text := range texts {
		if _, ok := found[text]; ok {
			continue
		}
		if found[text] = n.cache.get(text); found[text] == nil {
			missing, tokens = append(missing, text), append(tokens, n.tokens(text))
		}
	}
	fresh, err := n.roberta.Embed(tokens)
	for i, rows := range fresh {
		for row := range slices.Chunk(rows, n.roberta.Config.Hidden()) {
			normalize(row)
		}
		found[missing[i]] = rows
		n.cache.add(strings.Clone(missing[i]), rows)
	}
	return found, err
}

func normalize(row []float32) {
	var squares float32
	for _, x := range row {
		squares += x * x
	}
	scale := float32(1 / math.Sqrt(float64(squares)))
	for i := range row {
		row[i] *= scale
	}
}
