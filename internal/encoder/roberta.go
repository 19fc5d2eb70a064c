package encoder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pathfinder/kernels"
)

// TextConfig is the shape of a RoBERTa.
type TextConfig struct {
	Vocabulary int
	Context    int // the most tokens in a text

	shape
	types, pad int
}

// ParseRoBERTa reads the content of a config.json. Absent keys have the defaults
// of transformers' class.
func ParseRoBERTa(config []byte) (TextConfig, error) {
	f := struct {
		bertFile
		Type       string `json:"model_type"`
		Vocabulary int    `json:"vocab_size"`
		Positions  int    `json:"max_position_embeddings"`
		Types      int    `json:"type_vocab_size"`
		Pad        int    `json:"pad_token_id"`
		Placing    string `json:"position_embedding_type"`
		Causal     bool   `json:"is_decoder"`
	}{
		bertFile:   bertFile{Layers: 12, Hidden: 768, MLP: 3072, Heads: 12, Activation: "gelu", Eps: 1e-12},
		Vocabulary: 50265, Positions: 512, Types: 2, Pad: 1, Placing: "absolute",
	}
	if err := json.Unmarshal(config, &f); err != nil {
		return TextConfig{}, err
	}
	if f.Type != "roberta" {
		return TextConfig{}, fmt.Errorf("model_type %q is not supported, only roberta", f.Type)
	}
	if f.Placing != "absolute" || f.Causal {
		return TextConfig{}, errors.New("only an encoder with absolute positions is supported")
	}
	s, err := f.shape()
	s.normAfter = true
	// Positions start after the padding's.
	c := TextConfig{Vocabulary: f.Vocabulary, Context: f.Positions - f.Pad - 1, shape: s, types: f.Types, pad: f.Pad}
	return c, cmp.Or(err, s.check(
		size{"vocab_size", c.Vocabulary, 1 << 21}, size{"type_vocab_size", c.types, maxWidth},
		size{"pad_token_id + 1", c.pad + 1, maxWidth}, size{"max_position_embeddings - pad_token_id - 1", c.Context, maxWidth}))
}

// Hidden is the length of a token's embedding.
func (c TextConfig) Hidden() int { return c.hidden }

// Layers is the depth of the whole network.
func (c TextConfig) Layers() int { return c.layers }

// RoBERTa turns tokens into embeddings that depend on their text.
type RoBERTa struct {
	Config TextConfig
	*transformer
	words, positions, kinds kernels.Tensor
}

// NewRoBERTa plans the first so many layers of the network, at least one.
func NewRoBERTa(backend kernels.Backend, c TextConfig, precision kernels.DType, layers int) *RoBERTa {
	const layer = "encoder.layer.%d."
	names := naming{
		qkv: []string{layer + "attention.self.query", layer + "attention.self.key", layer + "attention.self.value"},
		out: layer + "attention.output.dense", attentionNorm: layer + "attention.output.LayerNorm",
		up: []string{layer + "intermediate.dense"}, down: layer + "output.dense", mlpNorm: layer + "output.LayerNorm",
		lone: "embeddings.LayerNorm",
	}
	s := c.shape
	s.layers = layers
	t := newTransformer(backend, s, names, precision, c.Context)
	return &RoBERTa{
		Config: c, transformer: t,
		words:     t.newMatrix("embeddings.word_embeddings.weight", c.Vocabulary, c.hidden),
		positions: t.newMatrix("embeddings.position_embeddings.weight", c.Context+c.pad+1, c.hidden),
		kinds:     t.newMatrix("embeddings.token_type_embeddings.weight", c.types, c.hidden),
	}
}

// Load reads the weights in a model folder, which may have a head and later layers.
func (r *RoBERTa) Load(dir string) error {
	return r.load(dir, func(name string) string { return strings.TrimPrefix(name, "roberta.") }, func(string) bool { return true })
}

// Embed returns the last layer's output for each text, [tokens, Hidden]. Texts have no padding.
func (r *RoBERTa) Embed(texts [][]int32) ([][]float32, error) {
	lengths := make([]int, len(texts))
	for i, tokens := range texts {
		if len(tokens) < 1 || len(tokens) > r.Config.Context {
			return nil, fmt.Errorf("a text has %d tokens, but must have from 1 to %d", len(tokens), r.Config.Context)
		}
		if id := slices.Max(tokens); int(id) >= r.Config.Vocabulary {
			return nil, fmt.Errorf("token %d is outside the model's vocabulary of %d", id, r.Config.Vocabulary)
		}
		lengths[i] = len(tokens)
	}
	var all [][]float32
	for from, to := range r.passes(lengths) {
		rows, err := r.embed(texts[from:to], lengths[from:to])
		if err != nil {
			return nil, err
		}
		for _, n := range lengths[from:to] {
			all, rows = append(all, slices.Clone(rows[:n*r.hidden])), rows[n*r.hidden:]
		}
	}
	return all, nil
}

func (r *RoBERTa) embed(texts [][]int32, lengths []int) ([]float32, error) {
	tokens := slices.Concat(texts...)
	positions := make([]int32, 0, len(tokens))
	for _, n := range lengths {
		for i := range n {
			positions = append(positions, int32(r.Config.pad+1+i))
		}
	}
	stream, segments := r.stream.Slice(0, len(tokens)), r.cut(0, lengths)
	r.ops.Convert(stream, r.lookUp(r.words, tokens))
	r.run(pass{
		rows: len(tokens), delta: r.lookUp(r.positions, positions), offset: r.kinds.Slice(0, 1),
		segments: func(int) kernels.Segments { return segments },
	})
	return kernels.ReadFloats(r.ops, stream)
}
