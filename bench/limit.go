package main

import "pathfinder/bench/internal/machine"

// leastSeconds is the time of a step of j on a machine that only multiplies and reads weights, each at its peak.
// A group shares its prompt, and the head sees only completions. Norms, softmaxes, AdamW and a vision tower are free.
func leastSeconds(j job, limits machine.Limits) float64 {
	c, peak := j.config, limits.FLOPs
	if j.AVX2 {
		peak = limits.AVX2FLOPs
	}
	if peak == 0 || j.Device != "cpu" {
		return 0
	}
	hidden, mlp, layers := float64(c.Hidden), float64(c.MLP), float64(c.Layers)
	query, kv := float64(c.Heads.Query*c.Heads.Dim), float64(c.Heads.KV*c.Heads.Dim)
	body, head, adapter := layers*hidden*(2*query+2*kv+3*mlp), hidden*float64(c.Vocabulary), 0.0
	if j.Kind == grpo { // each of the seven linears has a matrix on each side
		adapter = layers * float64(j.LoRA.Rank) * (7*hidden + 2*query + 2*kv + 3*mlp)
	}
	// attention is the FLOPs of n tokens that follow some others.
	attention := func(before, n float64) float64 { return 4 * layers * query * n * (before + (n+1)/2) }

	if j.Kind == sft {
		var flops float64
		for _, r := range j.Rows {
			tokens := float64(len(r.Prompt) + len(r.Reply))
			flops += 3 * (2*body*tokens + 2*head*float64(len(r.Reply)) + attention(0, tokens))
		}
		return flops / peak
	}
	if j.Kind != grpo && j.Kind != decode {
		return 0
	}
	prompts, samples := float64(j.Prompts), float64(j.Prompts*max(j.Generations, 1))
	prompt, completion := float64(j.Prompt), float64(j.Completion)
	var seconds float64
	if !j.AfterPrompts {
		seconds = prompts * (2*(body+adapter)*prompt + attention(0, prompt)) / peak
	}
	for drawn := 1.0; drawn < completion; drawn++ {
		weights := body + head + adapter
		const bf16 = 2
		bytes := bf16 * (weights + layers*2*kv*(prompts*prompt+samples*drawn))
		seconds += max(bytes/limits.Bytes, samples*(2*weights+attention(prompt+drawn, 1))/peak)
	}
	if j.Kind == grpo {
		// Frozen weights meet each token three times: in the reference's pass, and forward and backward in the policy's.
		// The adapter has two backward products in place of the reference's, and attention has both.
		tokens := prompts*prompt + samples*completion
		attended := prompts*attention(0, prompt) + samples*attention(prompt, completion)
		seconds += (6*(body+adapter)*tokens + 6*head*samples*completion + 4*attended) / peak
	}
	return seconds
}
