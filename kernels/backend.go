// Package kernels defines what a network needs from a device.
//
// Package ref states each operation in plain loops, package kerneltest checks
// a Backend against it, and cpu and cuda are the fast ones.
package kernels

// Backend is a device with its own memory and a queue of work.
//
// Calls take effect in order, but may return before their work is done, and so
// report no error: the first failure sticks, and Download and Sync return it.
// A wrong shape is a bug, and may panic. One goroutine calls at a time.
//
// In the shapes below, P is the precision of the run, BF16 or F32, and is the
// same throughout a call. G is a gradient's type: P or F32. Sums are taken in
// F32. Rows are contiguous unless a view is allowed. An optional tensor is left
// out by passing the zero Tensor. Every tensor has at least one row.
type Backend interface {
	Storage
	Layers
	Attention
	Output
	Optimizer

	// Device describes the hardware, with the memory that is free now.
	Device() Device
	// Record returns step's calls as one unit that can be queued many times,
	// without running them. step may only compute: no Alloc, Upload, Download
	// or Sync.
	Record(step func()) Recording
	// Sync waits for all queued work.
	Sync() error
	// Close releases the device. Free all memory first.
	Close() error
}

// Device is what planning needs to know about a Backend.
type Device struct {
	Kind       string  // "cpu" or "cuda"
	Name       string  // for people
	Precisions []DType // those that it supports, the fastest first
	HeadDims   []int   // the sizes of attention head that it supports, or nil for any
	// WholeHeadDims are those that AttendWhole supports.
	WholeHeadDims []int
	FreeBytes     int
	// HostBytes is the free memory for Host blocks, or 0 where the host's
	// memory is the device's own.
	HostBytes int
	// BatchTokens is how many tokens a pass needs to reach full speed.
	BatchTokens int
	// AdapterTokens is the same for a pass that has no gradients of the weights
	// to add to, if that is fewer, and otherwise 0.
	AdapterTokens int
}

// Recording is a fixed series of calls, on fixed tensors whose contents may change.
type Recording interface {
	Replay()
	Free()
}

// Storage moves data.
type Storage interface {
	// Alloc returns size zeroed bytes, aligned to Alignment.
	Alloc(size int, use Use) (Memory, error)
	// Upload copies src, which has dst's type and size. src is free on return.
	Upload(dst Tensor, src []byte)
	// Download waits for queued work, then copies src into dst.
	Download(dst []byte, src Tensor) error
	// Zero clears t.
	Zero(t Tensor)
	// Convert copies between BF16 and F32 in any direction, rounding to nearest even.
	Convert(dst, src Tensor)
}

// Product says how MatMul combines its operands.
type Product struct {
	TransposeA, TransposeB bool // never both
	Scale                  float32
	Accumulate             bool // add to dst instead of replacing it
}

// Norm holds the tensors of a residual addition and the norm after it.
type Norm struct {
	Out      Tensor // P [n, dim]: rmsnorm(Sum) * Gain
	Sum      Tensor // F32 [n, dim]: Residual + Delta; may be Residual itself
	Residual Tensor // F32 [n, dim], optional
	Delta    Tensor // P [n, dim], optional
	Gain     Tensor // P [1, dim]
	Eps      float32

	// The rest is for frozen networks, and has no backward pass.

	Offset Tensor // P [1, dim], optional: added to each row of Sum too
	Bias   Tensor // P [1, dim], optional: makes Out layernorm(Sum) * Gain + Bias
	Carry  bool   // with a Bias: leaves Out's values in Sum, unrounded
}

// Curve is a form of GELU.
type Curve uint8

// The forms of GELU.
const (
	Erf  Curve = iota // x * Φ(x)
	Tanh              // its usual approximation
)

// NormGrads holds the gradients that pass through a Norm.
type NormGrads struct {
	Out   Tensor // P [n, dim], read
	Sum   Tensor // F32 [n, dim], added to
	Delta Tensor // P [n, dim], set to the new Sum; may be Out itself
	Gain  Tensor // G [1, dim], added to; optional
}

// Layers are the operations between attention and the output head.
type Layers interface {
	// MatMul sets dst to Scale * a × b. a and b are P, dst is P or F32, and
	// all may be views. The sum with dst is rounded once.
	MatMul(dst, a, b Tensor, how Product)

	// Gather sets dst[i] = table[ids[i]], and leaves dst[i] where ids[i] < 0.
	// dst is P [n, dim], table P [rows, dim] and ids I32 [n, 1].
	Gather(dst, table, ids Tensor)
	// GatherBackward adds dDst[i] to dTable[ids[i]], which is G. Ids may repeat.
	GatherBackward(dTable, dDst, ids Tensor)

	// AddBias adds bias, P [1, dim], to each row of x.
	AddBias(x, bias Tensor)
	// AddBiasBackward adds the sum of dx's rows to dBias, which is G.
	AddBiasBackward(dBias, dx Tensor)

	// AddNorm writes n.Sum and n.Out.
	AddNorm(n Norm)
	// AddNormBackward reads only n.Sum, n.Gain and n.Eps of the forward call.
	AddNormBackward(d NormGrads, n Norm)

	// HeadNorm copies x, a P view [n, heads*dim], to saved, then applies RMSNorm
	// with gain, P [1, dim], to each head of x. saved may be a view too.
	HeadNorm(x, saved, gain Tensor, eps float32)
	// HeadNormBackward turns the view dx from the output's gradient into the
	// input's, and adds to dGain, which is G and optional.
	HeadNormBackward(dx, dGain, saved, gain Tensor, eps float32)

	// RoPE rotates each head of x, a P view [n, heads*dim], pairing channel i
	// with i + dim/2. A row of angles, F32 [n, dim], holds the cosines and then
	// the sines. The inverse rotation is the backward pass.
	RoPE(x, angles Tensor, inverse bool)

	// SwiGLU sets dst = silu(gate) * up. A row of gateUp, P [n, 2*dim], holds
	// gate and then up.
	SwiGLU(dst, gateUp Tensor)
	// SwiGLUBackward sets dGateUp, which may be gateUp itself.
	SwiGLUBackward(dGateUp, dDst, gateUp Tensor)

	// GELU sets x, P [n, dim], to gelu(x + bias). bias is P [1, dim].
	GELU(x, bias Tensor, curve Curve)

	// Dropout sets dst[i][j] to src[i][j] / (1 - rate) where
	// Kept(keys[i], salt, j, rate), and to 0 elsewhere. dst may be src, and keys
	// is I32 [n, 1]. It is its own backward pass.
	Dropout(dst, src, keys Tensor, salt uint32, rate float32)
}

// Heads is the shape of grouped-query attention. A row of qkv holds all query
// heads, then the key heads, then the value heads. Query head h reads key head
// h / (Query/KV), and scores are scaled by 1/√Dim.
type Heads struct{ Query, KV, Dim int }

// Width is the length of a row of qkv.
func (h Heads) Width() int { return (h.Query + 2*h.KV) * h.Dim }

// Segment is a run of at least one row. Each of its rows attends to the whole
// prefix, to the rows before it in the run, and to itself.
type Segment struct{ Start, Len, PrefixStart, PrefixLen int32 }

// Segments cut a batch into runs, in order and with no gaps. A prefix is empty,
// or is exactly an earlier segment that has no prefix of its own.
type Segments struct {
	List  []Segment
	Table Tensor // I32 [len(List), 4]: List, on the device
}

// Attend holds the tensors of attention over a packed batch.
type Attend struct {
	Out      Tensor // P [n, Query*Dim]
	LogSum   Tensor // F32 [n, Query]: the log-sum-exp of each row of scaled scores
	QKV      Tensor // P [n, Heads.Width()]
	Heads    Heads
	Segments Segments
}

// CachePage divides the rows of a KV cache and the start of every run in it.
const CachePage = 64

// Attention is attention over a batch or over a KV cache.
//
// A cache is P [rows, 2*KV*Dim] in size, but its layout is the backend's own.
type Attention interface {
	// Attend writes a.Out and a.LogSum.
	Attend(a Attend)
	// AttendBackward sets dQKV from dOut and all that Attend read and wrote.
	AttendBackward(dQKV, dOut Tensor, a Attend)
	// AttendWhole writes only a.Out, and is not causal: each row attends to all
	// of its segment, which has no prefix.
	AttendWhole(a Attend)
	// Remember stores the keys and values of qkv[i] in the cache's row rows[i].
	// rows is I32 [n, 1], with no repeats.
	Remember(cache, qkv, rows Tensor, h Heads)
	// Recall attends from each row i of qkv to all of the cache's rows in
	// segment i and its prefix. segments is I32 [n, 4], a Segment to a row.
	Recall(out, qkv, cache, segments Tensor, h Heads)
}

// Banned is the logit of a token that may not be chosen. It is finite so that
// its probability times its logit is 0 and not NaN.
const Banned = -1e30

// Scoring holds the tensors that turn logits into a loss and its gradient.
type Scoring struct {
	Stats     Tensor // F32 [n, 5], written: a TokenStats to a row
	DLogits   Tensor // P [n, vocab], written; optional
	Logits    Tensor // F32 [n, vocab], before temperature; undefined afterwards
	Targets   Tensor // I32 [n, 1]
	Terms     Tensor // F32 [n, 4]: a TokenTerms to a row
	Objective Objective
}

// Sampling holds the tensors that turn logits into tokens.
//
// Temperature 0 takes the first greatest logit. Otherwise TopK keeps the logits
// at least as great as the kth; of those, TopP keeps each whose strictly greater
// ones hold less than that share of their probability; and the choice is the
// first kept token, in vocabulary order, at which the running share of the kept
// probability exceeds the row's Uniform.
type Sampling struct {
	Tokens Tensor // I32 [n, 1], written
	// LogProbs, F32 [n, 1], is written with each token's log-probability before
	// TopK and TopP, at Temperature, or at 1 where that is 0.
	LogProbs    Tensor
	Logits      Tensor // F32 [n, vocab]; undefined afterwards
	Uniform     Tensor // F32 [n, 1], in [0, 1)
	Temperature float32
	TopK        int     // 0 keeps all
	TopP        float32 // 1 keeps all
}

// Output are the operations on logits and rewards.
type Output interface {
	// Ban sets logits[i][id] to Banned for each of ids, I32 [1, k], in the rows
	// where active, I32 [n, 1], is not 0.
	Ban(logits, ids, active Tensor)
	// Score fuses log-softmax, Objective.Token and their gradient.
	Score(s Scoring)
	// Sample draws one token for each row.
	Sample(s Sampling)
	// Advantages applies GroupAdvantages to rewards, F32 [groups, samples].
	Advantages(dst, rewards Tensor, scaling Scaling)
}

// Update is one AdamW step for one tensor. All tensors have Weight's shape.
//
// With a Master, that is updated and Weight is its nearest rounding. Every other
// write to BF16 is stochastic, so that small updates add up: element i of
// Weight, M and V is RoundStochastic(x, Noise(Mix(Key+n), i)) for n = 0, 1, 2.
type Update struct {
	Weight Tensor // P
	Master Tensor // F32, optional
	Grad   Tensor // G; zero afterwards
	M, V   Tensor // both F32 or both BF16

	GradScale                       float32 // multiplies Grad first
	Rate, Beta1, Beta2, Eps, Shrink float32 // Shrink is the decoupled weight decay
	Step                            int     // counted from 1
	Key                             uint32
}

// Optimizer are the operations on whole parameters.
type Optimizer interface {
	// SumSquares sets dst, F32 [1, 1], to the sum of the squares of t, which is G.
	SumSquares(dst, t Tensor)
	// AdamW applies u as PyTorch does.
	AdamW(u Update)
}
