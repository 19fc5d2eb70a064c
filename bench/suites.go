package main

import (
	"encoding/json"
	"fmt"
)

const (
	smol       = "HuggingFaceTB/SmolLM2-135M-Instruct"
	smolVLM    = "HuggingFaceTB/SmolVLM-256M-Instruct"
	tinyQwenVL = "internal/model/testdata/qwen2_5_vl" // its processor is the real one's
)

var suites = map[string][]work{
	"cpu": {
		{Name: "full SFT", Kind: "sft", Device: "cpu", Model: smol, Prompts: 4, Prompt: 1, Completion: 511, Steps: 5, PeerBatch: 4},
		{Name: "GRPO", Kind: "grpo", Device: "cpu", Model: smol, Prompts: 4, Generations: 4, Prompt: 256, Completion: 128, Steps: 3, PeerBatch: 4},
		{Name: "sampling", Kind: "decode", Device: "cpu", Model: smol, Prompts: 16, Prompt: 256, Completion: 128, Steps: 3},
	},
	"images": {
		preprocessing("Qwen2.5-VL", tinyQwenVL, "JPEG"), preprocessing("Qwen2.5-VL", tinyQwenVL, "PNG"),
		preprocessing("SmolVLM", smolVLM, "JPEG"), imageGRPO("GRPO with images", false),
	},
	"images-trl": {imageGRPO("GRPO with images, the peer's tower run as TRL runs it", true)},
	"gpu":        gpuSuite,
	"rehearsal":  miniature(gpuSuite),
}

func preprocessing(name, model, format string) work {
	return work{Name: "preprocessing for " + name, Kind: "preprocess", Model: model, Format: format, Prompts: 16, Steps: 15, Target: target{SpeedUp: 1}}
}

// imageGRPO is the CPU's GRPO, with an image for a quarter of each prompt.
func imageGRPO(name string, peerRepeats bool) work {
	return work{
		Name: name, Kind: "grpo", Device: "cpu", Model: smolVLM, Format: "JPEG", Target: target{SpeedUp: 4},
		Prompts: 4, Generations: 4, Prompt: 256, Completion: 128, Steps: 2, PeerBatch: 4, PeerRepeats: peerRepeats,
	}
}

// gpuSuite is sized for 80 GB and for check.sh's minutes, and its targets are for an H100.
var gpuSuite = []work{
	{
		Name: "GRPO 7B", Kind: "grpo", Device: "cuda", Config: qwen7B, Target: target{SpeedUp: 3},
		Prompts: 16, Generations: 4, Prompt: 512, Completion: 512, Steps: 1, PeerBatch: 4,
	},
	{
		Name: "GRPO 0.5B", Kind: "grpo", Device: "cuda", Config: qwenHalfB, Target: target{SpeedUp: 5},
		Prompts: 16, Generations: 4, Prompt: 512, Completion: 512, Steps: 1, PeerBatch: 16,
	},
	{
		Name: "full SFT 7B", Kind: "sft", Device: "cuda", Config: qwen7B, Target: target{SpeedUp: 1.3, Rate: 12000},
		Prompts: 63, Prompt: 1, Completion: 1023, Steps: 1, PeerBatch: 2,
	},
	{ // the context averages 768 tokens
		Name: "decoding 7B", Kind: "decode", Device: "cuda", Config: qwen7B, Target: target{Rate: 135},
		Prompts: 64, Prompt: 704, Completion: 128, Steps: 3, AfterPrompts: true,
	},
}

// The shapes of Qwen2.5.
var (
	qwen7B    = qwen{vocabulary: 152064, hidden: 3584, mlp: 18944, layers: 28, heads: 28, kvHeads: 4}.config()
	qwenHalfB = qwen{vocabulary: 151936, hidden: 896, mlp: 4864, layers: 24, heads: 14, kvHeads: 2, tied: true}.config()
)

type qwen struct {
	vocabulary, hidden, mlp, layers, heads, kvHeads int
	tied                                            bool
}

func (q qwen) config() json.RawMessage {
	return fmt.Appendf(nil, `{"model_type": "qwen2", "vocab_size": %d, "hidden_size": %d, "intermediate_size": %d, "num_hidden_layers": %d,
		"num_attention_heads": %d, "num_key_value_heads": %d, "tie_word_embeddings": %t, "rope_theta": 1000000.0}`,
		q.vocabulary, q.hidden, q.mlp, q.layers, q.heads, q.kvHeads, q.tied)
}

// miniature shrinks works until the stand-in can do them, beside a peer on the CPU.
func miniature(works []work) (small []work) {
	for _, w := range works {
		w.Name, w.PeerDevice = "miniature of "+w.Name, "cpu"
		w.Config = qwen{vocabulary: 256, hidden: 64, mlp: 96, layers: 2, heads: 4, kvHeads: 2}.config()
		w.Prompts, w.Prompt, w.Completion = 3, min(w.Prompt, 12), 8
		small = append(small, w)
	}
	return small
}
