package train

import (
	"context"
	"maps"

	"pathfinder/internal/model"
	"pathfinder/internal/sampler"
	"pathfinder/kernels"
)

// Question is a prompt, and the judge of what follows it.
type Question struct {
	Prompt model.Prompt
	Seed   uint64 // from its content
	Judge  Judge
}

// Judge rewards each sample of a group. It has them all at once, since it may run a model of its own.
type Judge func(ctx context.Context, samples []sampler.Sample) ([]Reward, error)

// Reward is what a sample earns. Parts, by name, are only logged.
type Reward struct {
	Total float64
	Parts map[string]float64
}

// Each returns the judge that rewards each sample by its own tokens.
func Each(reward func(tokens []int32) float64) Judge {
	return func(_ context.Context, samples []sampler.Sample) (rewards []Reward, _ error) {
		for _, s := range samples {
			rewards = append(rewards, Reward{Total: reward(s.Tokens)})
		}
		return rewards, nil
	}
}

// Policy holds GRPO's own settings, as TRL defines them.
type Policy struct {
	Sampling             sampler.Settings
	Generations          int
	Iterations           int // steps on each batch of samples
	Beta                 float32
	Epsilon, EpsilonHigh float32
	LossType             string // "grpo", "dapo", "bnpo" or "dr_grpo"
	Scaling              kernels.Scaling
	MaskTruncated        bool
	// Reference is a second, planned copy of the model. It is needed only with
	// a Beta and no adapter to switch off.
	Reference *model.Model
}

// rollout is a batch of samples, with their rewards.
type rollout struct {
	questions  []Question
	samples    [][]sampler.Sample
	rewards    []float32 // these three are flat, by question and then sample
	advantages []float32
	parts      []map[string]float64
}

// GRPO samples a group of completions for each question, and moves the model
// toward those that beat their group's mean reward.
func GRPO(ctx context.Context, job Job, policy Policy, questions []Question) error {
	return drive(ctx, job, policy.workload(job, questions), questions, policy.Iterations, func(t *trainer, batch []Question, epoch float64) error {
		r, err := t.roll(ctx, policy, batch)
		if err != nil {
			return err
		}
		return t.improve(ctx, policy, r, epoch)
	})
}

func (p Policy) workload(job Job, questions []Question) workload {
	groups, prompt := min(job.BatchSize, len(questions)), 0
	for _, q := range questions {
		prompt = max(prompt, len(q.Prompt.Tokens))
	}
	reply := min(p.Sampling.MaxTokens, job.Model.Context)
	group := prompt + p.Generations*reply
	return workload{
		sequence: min(prompt+reply, job.Model.Context), group: group, step: groups * group,
		samples:  sampler.Capacity{Slots: groups * p.Generations, Group: p.Generations, PromptTokens: prompt},
		sampling: p.Sampling, reference: p.Reference,
	}
}

// roll samples and rewards a batch.
func (t *trainer) roll(ctx context.Context, p Policy, batch []Question) (_ *rollout, err error) {
	requests := make([]sampler.Request, len(batch))
	for i, q := range batch {
		requests[i].Prompt = q.Prompt
		for n := range p.Generations {
			requests[i].Streams = append(requests[i].Streams, t.stream(forSampling, q.Seed).Fork(uint64(n)))
		}
	}
	r := &rollout{questions: batch}
	t.Model.Backend.Zero(t.samplerBytes) // attention gives the cache's unused rows no weight, but 0 × NaN is NaN
	if r.samples, err = t.sampler.Run(ctx, requests, nil); err != nil {
		return nil, err
	}
	for i, q := range batch {
		rewards, err := q.Judge(ctx, r.samples[i])
		if err != nil {
			return nil, err
		}
		for n, s := range r.samples[i] {
			r.rewards, r.parts = append(r.rewards, float32(rewards[n].Total)), append(r.parts, rewards[n].Parts)
			t.tokens += len(q.Prompt.Tokens) + len(s.Tokens)
		}
	}
	r.advantages, err = t.advantages(r.rewards, p.Scaling)
	return r, err
}

func (t *trainer) advantages(rewards []float32, scaling kernels.Scaling) ([]float32, error) {
	backend, groups := t.Model.Backend, len(rewards)/t.rewards.Cols
	in, out := t.rewards.Slice(0, groups), t.scaled.Slice(0, groups)
	kernels.Write(backend, in, rewards)
	backend.Advantages(out, in, scaling)
	return kernels.ReadFloats(backend, out)
}

// improve takes the steps that one rollout is good for.
func (t *trainer) improve(ctx context.Context, p Policy, r *rollout, epoch float64) error {
	groups, drawn := t.weigh(p, r)
	s := p.scoring()
	if err := t.consultReference(ctx, groups, s); err != nil {
		return err
	}
	for iteration := 0; iteration < p.Iterations && t.step < t.steps; iteration++ {
		// The first pass is its own old policy, dropout and all, so its ratio is exactly 1.
		s.OnPolicy = iteration == 0
		if err := t.learn(ctx, groups, s, func() Metrics {
			m := r.metrics()
			maps.Copy(m, lossMetrics(groups, s))
			if s.OnPolicy {
				maps.Copy(m, driftMetrics(groups, drawn))
			}
			m["epoch"] = epoch
			return m
		}); err != nil {
			return err
		}
		if s.OnPolicy {
			record(groups, func(terms *kernels.TokenTerms) *float32 { return &terms.Old })
			// A checkpoint holds no samples, so it must wait until these are used up.
			ctx = context.WithoutCancel(ctx)
		}
	}
	return nil
}

func (p Policy) scoring() scoring {
	return scoring{kernels.Objective{Temperature: p.Sampling.Temperature, ClipLow: p.Epsilon, ClipHigh: p.EpsilonHigh, Beta: p.Beta}, p.Sampling}
}

// weigh turns a rollout into the groups to train on, and returns beside them the
// sampler's log-probabilities. A sample with no gradient is left out.
func (t *trainer) weigh(p Policy, r *rollout) (groups []group, drawn map[*completion][]float32) {
	masked := func(s sampler.Sample) bool { return p.MaskTruncated && !s.Stopped }
	tokens := 0
	for _, samples := range r.samples {
		for _, s := range samples {
			if !masked(s) {
				tokens += len(s.Tokens)
			}
		}
	}
	drawn = map[*completion][]float32{}
	for i, q := range r.questions {
		dropout := t.stream(forDropout, q.Seed)
		g := group{prompt: q.Prompt, dropout: dropout.Fork(uint64(p.Generations))}
		for n, s := range r.samples[i] {
			advantage := r.advantages[i*p.Generations+n]
			if masked(s) || advantage == 0 && p.Beta == 0 {
				continue
			}
			divisor := tokens // for bnpo too: to the loss, a step is one batch
			switch p.LossType {
			case "grpo":
				divisor = len(r.rewards) * len(s.Tokens)
			case "dr_grpo":
				divisor = len(r.rewards) * p.Sampling.MaxTokens
			}
			c := newCompletion(s.Tokens, dropout.Fork(uint64(n)), kernels.TokenTerms{Weight: 1 / float32(divisor), Advantage: advantage})
			g.completions, drawn[c] = append(g.completions, c), s.LogProbs
		}
		groups = append(groups, g)
	}
	return groups, drawn
}

// consultReference sets the Reference terms, if there is a KL term.
func (t *trainer) consultReference(ctx context.Context, groups []group, s scoring) error {
	if s.Beta == 0 {
		return nil
	}
	err := t.run(ctx, t.reference, groups, s, func(targets model.Targets) ([]kernels.TokenStats, error) {
		t.reference.ForwardReference()
		return t.reference.Score(targets)
	})
	record(groups, func(terms *kernels.TokenTerms) *float32 { return &terms.Reference })
	return err
}

// record keeps the latest log-probabilities as one of the terms.
func record(groups []group, term func(*kernels.TokenTerms) *float32) {
	for c := range completions(groups) {
		for i, s := range c.stats {
			*term(&c.terms[i]) = s.LogProb
		}
	}
}
