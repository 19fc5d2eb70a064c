package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"pathfinder/kernels"
)

// ConfigName is the file that describes a model's architecture.
const ConfigName = "config.json"

// Config is the shape of a decoder.
type Config struct {
	Vocabulary, Hidden, MLP, Layers int
	Heads                           kernels.Heads
	Context                         int // the most tokens in a sequence
	Eps                             float32
	Tied                            bool // the head is the embedding
	QKVBias, OutBias, HeadNorm      bool

	family family
	rope   rope
	file   map[string]json.RawMessage // for saving
}

// configFile is the part of config.json that decides what the network computes.
type configFile struct {
	Type          string  `json:"model_type"`
	Vocabulary    int     `json:"vocab_size"`
	Hidden        int     `json:"hidden_size"`
	MLP           int     `json:"intermediate_size"`
	Layers        int     `json:"num_hidden_layers"`
	Heads         int     `json:"num_attention_heads"`
	KVHeads       int     `json:"num_key_value_heads"`
	HeadDim       int     `json:"head_dim"`
	Context       int     `json:"max_position_embeddings"`
	Eps           float32 `json:"rms_norm_eps"`
	Tied          bool    `json:"tie_word_embeddings"`
	AttentionBias bool    `json:"attention_bias"`
	MLPBias       bool    `json:"mlp_bias"`
	Activation    string  `json:"hidden_act"`
	Sliding       bool    `json:"use_sliding_window"`
	Quantization  any     `json:"quantization_config"`

	Theta      float64 `json:"rope_theta"`
	Scaling    *rope   `json:"rope_scaling"`
	Parameters *rope   `json:"rope_parameters"`
}

// Sizes beyond these are a damaged file, not a model.
const (
	maxWidth  = 1 << 21
	maxLayers = 1 << 10
)

// ReadConfig reads the config.json in dir.
func ReadConfig(dir string) (Config, error) {
	// Beside a model too: transformers would apply it, so it must not be passed over.
	if _, err := os.Stat(filepath.Join(dir, adapterConfigName)); err == nil {
		return Config{}, fmt.Errorf("%s holds a PEFT adapter: use a folder with the adapter in %s/ and its model in %s/", dir, adapterFolder, baseFolder)
	}
	path := filepath.Join(dir, ConfigName)
	data, err := os.ReadFile(path)
	if err != nil {
		return Config{}, fmt.Errorf("not a model folder: %w. Name one that transformers saved, or the folder of an sft or grpo stage", err)
	}
	c, err := ParseConfig(data)
	if err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// ParseConfig reads the content of a config.json. Absent keys have the defaults
// of transformers' classes.
func ParseConfig(data []byte) (Config, error) {
	var c Config
	if err := json.Unmarshal(data, &c.file); err != nil {
		return c, fmt.Errorf("it is not a JSON object, and may be cut off: %w", err)
	}
	f, err := readDecoder(data, c.file["text_config"])
	if err != nil {
		return c, err
	}
	c.family = families[f.Type]
	if err := f.check(); err != nil {
		return c, err
	}
	c.Vocabulary, c.Hidden, c.MLP, c.Layers, c.Eps, c.Tied = f.Vocabulary, f.Hidden, f.MLP, f.Layers, f.Eps, f.Tied
	c.Heads = kernels.Heads{Query: f.Heads, KV: cmp.Or(f.KVHeads, f.Heads), Dim: cmp.Or(f.HeadDim, f.Hidden/f.Heads)}
	c.QKVBias, c.OutBias, c.Context = f.AttentionBias, f.AttentionBias, cmp.Or(f.Context, 32768)
	switch c.family.decoder {
	case "llama":
		c.Context = cmp.Or(f.Context, 2048)
	case "qwen2":
		c.QKVBias, c.OutBias = true, false
	case "qwen3":
		c.HeadNorm, c.Heads.Dim = true, cmp.Or(f.HeadDim, 128)
	}
	if h := c.Heads; h.KV < 1 || h.Query%h.KV != 0 || h.Dim < 2 || h.Dim%2 != 0 || h.Dim > maxWidth/h.Query {
		return c, fmt.Errorf("%d query heads cannot share %d key heads of size %d", h.Query, h.KV, h.Dim)
	}
	if c.Context < 2 || c.Context > math.MaxInt32 {
		return c, fmt.Errorf("max_position_embeddings is %d", c.Context)
	}
	c.rope = *cmp.Or(f.Parameters, f.Scaling, &rope{})
	c.rope.Theta = cmp.Or(c.rope.Theta, f.Theta)
	if f.Type == "qwen2_5_vl" {
		c.rope.Sections = cmp.Or(c.rope.Sections, [3]int{16, 24, 24})
	}
	return c, c.rope.check(c.Heads.Dim)
}

// readDecoder finds the decoder's fields: at the top of the file, or in the
// text_config of a model that sees.
func readDecoder(data, text []byte) (configFile, error) {
	var outer configFile
	if err := json.Unmarshal(data, &outer); err != nil {
		return outer, err
	}
	f := configFile{Eps: 1e-6, Theta: 1e4, Activation: "silu"}
	if outer.Type == "qwen2_5_vl" {
		f.Eps, f.Theta = 1e-5, 1e6
	}
	if err := json.Unmarshal(data, &f); err != nil || text == nil || !families[outer.Type].sees {
		return f, err
	}
	if err := json.Unmarshal(text, &f); err != nil {
		return f, fmt.Errorf("text_config: %w", err)
	}
	if outer.Type == "idefics3" {
		if f.Type != "llama" && f.Type != outer.Type {
			return f, fmt.Errorf("the model_type %q of text_config is not supported, only llama", f.Type)
		}
		f.Tied = false // only the outer one counts
	}
	f.Type, f.Tied, f.Scaling = outer.Type, f.Tied || outer.Tied, cmp.Or(f.Scaling, outer.Scaling)
	return f, nil
}

func (f configFile) check() error {
	switch {
	case families[f.Type] == family{}:
		return fmt.Errorf("model_type %q is not supported: use a llama (such as SmolLM2), qwen2 (such as Qwen2.5), qwen3, qwen2_5_vl or idefics3 (SmolVLM) model", f.Type)
	case f.Quantization != nil:
		return errors.New("quantized models are not supported: use the original weights")
	case f.Activation != "silu":
		return fmt.Errorf("hidden_act %q is not supported, only silu", f.Activation)
	case f.Sliding:
		return errors.New("use_sliding_window is not supported")
	case f.Eps <= 0:
		return fmt.Errorf("rms_norm_eps is %v, but must be positive", f.Eps)
	case f.MLPBias:
		return errors.New("mlp_bias is not supported")
	}
	for _, size := range []struct {
		name        string
		value, most int
	}{
		{"vocab_size", f.Vocabulary, maxWidth}, {"hidden_size", f.Hidden, maxWidth}, {"intermediate_size", f.MLP, maxWidth},
		{"num_hidden_layers", f.Layers, maxLayers}, {"num_attention_heads", f.Heads, maxWidth},
	} {
		if size.value < 1 || size.value > size.most {
			return fmt.Errorf("%s is %d, but must be from 1 to %d", size.name, size.value, size.most)
		}
	}
	return nil
}
