package main

import (
	"encoding/json"
	"fmt"
	"slices"
)

const (
	smol       = "HuggingFaceTB/SmolLM2-135M-Instruct"
	smolVLM    = "HuggingFaceTB/SmolVLM-256M-Instruct"
	tinyQwenVL = "internal/model/testdata/qwen2_5_vl" // its processor is the real one's
)

var suites = map[string][]work{
	"cpu":       on("cpu", tuned),
	"shapes":    on("cpu", untuned),
	"avx2":      on("cpu", avx2),
	"run":       {{Name: "`pipelines/full.hcl`", Kind: pipeline, Model: smol, MostSeconds: 300}},
	"images":    {preprocessing("Qwen2.5-VL", tinyQwenVL, "JPEG"), preprocessing("Qwen2.5-VL", tinyQwenVL, "PNG"), preprocessing("SmolVLM", smolVLM, "JPEG")},
	"gpu":       on("cuda", gpu),
	"rehearsal": on("cuda", miniature(gpu)),
}

// The peers, each with pf's target, and with the settings that were fastest on 2 cores of Zen 5. Slower were: more
// sequences in a pass of GRPO (by 5 to 10%), fewer in one of SFT (0 to 12%), a growing KV cache (40%), huge pages,
// and in llama.cpp f16 (17%) and plain attention (25%).

func trlGRPO(speedUp float64) peer {
	return peer{"TRL", "on_trl", options{"batch": 1, "cache_implementation": "static"}, speedUp}
}

// trl and trainer take the sequences in a pass.
func trl(batch int, speedUp float64) peer {
	return peer{"TRL", "on_trl", options{"batch": batch}, speedUp}
}

// trainer is transformers' own, which on the CPU is faster than TRL's SFTTrainer.
func trainer(batch int, speedUp float64) peer {
	return peer{"transformers", "on_trl", options{"batch": batch, "plain": true}, speedUp}
}

func generate(speedUp float64) peer {
	return peer{"transformers", "on_transformers", options{"cache_implementation": "static"}, speedUp}
}

var llamaCPP = peer{"llama.cpp", "on_llama_cpp", options{"dtype": "BF16", "flash_attn_type": 1}, 1}

// tuned is the work that pf was tuned on.
var tuned = []work{
	{
		Name: "GRPO", Kind: grpo, Model: smol, Prompts: 4, Generations: 4, Prompt: 256, Completion: 128, Options: 4, Steps: 2,
		Peers: []peer{trlGRPO(4)}, MostMemory: 0.5,
	},
	{
		Name: "full SFT", Kind: sft, Model: smol, Prompts: 4, Prompt: 32, Completion: 480, Steps: 3,
		Peers: []peer{trl(4, 1.6), trainer(4, 1.6)}, LeastRate: 950,
	},
	{Name: "traces of mixed length", Kind: sft, Model: smol, Prompts: 6, Traces: true, Steps: 1, Peers: []peer{trl(1, 2), trainer(1, 1)}},
	{
		Name: "decoding", Kind: decode, Model: smol, Prompts: 16, Prompt: 256, Completion: 128, Options: 4, Steps: 2, AfterPrompts: true, Greedy: true,
		Peers: []peer{generate(5), llamaCPP},
	},
	{Name: "sampling, prompts included", Kind: decode, Model: smol, Prompts: 16, Prompt: 256, Completion: 128, Options: 4, Steps: 1, Peers: []peer{generate(1)}},
	{Name: "start to first token", Kind: ask, Model: smol, Prompts: 1, Prompt: 256, Options: 4, Steps: 2, Peers: []peer{{"transformers", "ask", nil, 5}}},
}

// untuned has fewer questions and steps, for the peers' sake.
var untuned = []work{
	{Name: "GRPO, Qwen2.5-0.5B's shapes", Kind: grpo, Config: qwenHalfB, Prompts: 2, Generations: 4, Prompt: 192, Completion: 64, Peers: []peer{trlGRPO(2)}},
	{Name: "full SFT, Qwen2.5-0.5B's shapes", Kind: sft, Config: qwenHalfB, Prompts: 2, Prompt: 32, Completion: 480, Steps: 1, Peers: []peer{trainer(2, 1)}},
	{Name: "decoding, Qwen2.5-0.5B's shapes", Kind: decode, Config: qwenHalfB, Prompts: 16, Prompt: 64, Completion: 32, AfterPrompts: true, Greedy: true, Peers: []peer{generate(1)}},
	{Name: "GRPO, long prompts", Kind: grpo, Model: smol, Prompts: 1, Generations: 4, Prompt: 2000, Completion: 64, Options: 4, Peers: []peer{trlGRPO(2)}},
	{Name: "full SFT, long prompts", Kind: sft, Model: smol, Prompts: 1, Prompt: 2000, Completion: 256, Options: 4, Steps: 1, Peers: []peer{trainer(1, 1)}},
	{Name: "decoding, long prompts included", Kind: decode, Model: smol, Prompts: 4, Prompt: 2000, Completion: 32, Options: 4, Greedy: true, Peers: []peer{generate(1), llamaCPP}},
	{Name: "decoding, batch 1", Kind: decode, Model: smol, Prompts: 1, Prompt: 256, Completion: 128, Options: 4, Steps: 1, AfterPrompts: true, Greedy: true, Peers: []peer{generate(1), llamaCPP}},
	{Name: "decoding, batch 64", Kind: decode, Model: smol, Prompts: 64, Prompt: 96, Completion: 32, AfterPrompts: true, Greedy: true, Peers: []peer{generate(1), llamaCPP}},
	{Name: "GRPO, 16 samples", Kind: grpo, Model: smol, Prompts: 1, Generations: 16, Prompt: 192, Completion: 64, Options: 4, Peers: []peer{trlGRPO(2)}},
	{Name: "GRPO, ten options", Kind: grpo, Model: smol, Prompts: 1, Generations: 4, Prompt: 333, Completion: 100, Options: 10, Peers: []peer{trlGRPO(2)}},
	{Name: "GRPO, images with SmolVLM", Kind: grpo, Model: smolVLM, Format: "JPEG", Prompts: 2, Generations: 4, Prompt: 256, Completion: 64, Options: 4, Peers: []peer{trlGRPO(2)}},
}

// Without AVX-512, PyTorch is faster in fp32 than in bf16. pf stays in bf16.
var (
	fp32 = options{"dtype": "float32"}
	avx2 = []work{
		{Name: "GRPO, AVX2", Kind: grpo, AVX2: true, Model: smol, Prompts: 4, Generations: 4, Prompt: 256, Completion: 128, Options: 4, Peers: []peer{trlGRPO(3).with(fp32)}},
		{Name: "full SFT, AVX2", Kind: sft, AVX2: true, Model: smol, Prompts: 2, Prompt: 32, Completion: 480, Steps: 1, Peers: []peer{trainer(2, 1).with(fp32)}},
		{
			Name: "decoding, AVX2", Kind: decode, AVX2: true, Model: smol, Prompts: 16, Prompt: 256, Completion: 32, Options: 4, AfterPrompts: true, Greedy: true,
			Peers: []peer{generate(1).with(fp32)},
		},
	}
)

func preprocessing(name, model, format string) work {
	return work{Name: "preprocessing for " + name, Kind: preprocess, Model: model, Format: format, Prompts: 16, Steps: 15, Peers: []peer{{"transformers", "on_processor", nil, 1}}}
}

// gpu is sized for 80 GB and for check.sh's minutes, and its targets are for an H100.
var gpu = []work{
	{Name: "GRPO 7B", Kind: grpo, Config: qwen7B, Prompts: 16, Generations: 4, Prompt: 512, Completion: 512, Steps: 1, Peers: []peer{trl(4, 3)}},
	{Name: "GRPO 0.5B", Kind: grpo, Config: qwenHalfB, Prompts: 16, Generations: 4, Prompt: 512, Completion: 512, Steps: 1, Peers: []peer{trl(16, 5)}},
	{Name: "full SFT 7B", Kind: sft, Config: qwen7B, Prompts: 63, Prompt: 1, Completion: 1023, Steps: 1, Peers: []peer{trl(2, 1.3)}, LeastRate: 12000},
	{ // the context averages 768 tokens
		Name: "decoding 7B", Kind: decode, Config: qwen7B, Prompts: 64, Prompt: 704, Completion: 128, Steps: 3, AfterPrompts: true,
		Peers: []peer{{Name: "transformers", Script: "on_transformers"}}, LeastRate: 135,
	},
}

func on(device string, works []work) []work {
	works = slices.Clone(works)
	for i := range works {
		works[i].Device = device
	}
	return works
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
		p := w.Peers[0].with(options{"device": "cpu"})
		if w.Kind != decode {
			p.Options["batch"] = 2
		}
		w.Name, w.Peers = "miniature of "+w.Name, []peer{p}
		w.Config = qwen{vocabulary: 256, hidden: 64, mlp: 96, layers: 2, heads: 4, kvHeads: 2}.config()
		w.Prompts, w.Prompt, w.Completion = 3, min(w.Prompt, 12), 8
		small = append(small, w)
	}
	return small
}
