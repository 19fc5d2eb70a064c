package model

import "pathfinder/kernels"

// Batch is a flat run of tokens, cut into segments, with no padding.
type Batch struct {
	Tokens    []int32
	Positions []Position
	// Segments cut the batch. For Decode, they are instead each token's rows in the cache.
	Segments []kernels.Segment
	// CacheRows says where Prefill and Decode store each token's keys and values.
	CacheRows []int32
	// DropoutKeys seed each token's dropout masks. With none there is no dropout.
	DropoutKeys []uint32
	// Unscored is how many of the first tokens need no logits. They leave a pass
	// once the others have attended to them for the last time.
	Unscored int

	images   []Image
	features [][]byte // by image
}

// Append adds a segment of text that continues prefix, which may be empty.
func (b *Batch) Append(prefix kernels.Segment, tokens ...int32) kernels.Segment {
	s := kernels.Segment{Start: int32(len(b.Tokens)), Len: int32(len(tokens)), PrefixStart: prefix.Start, PrefixLen: prefix.Len}
	if len(tokens) == 0 {
		return kernels.Segment{}
	}
	first := b.After(prefix)
	for i := range tokens {
		b.Positions = append(b.Positions, At(first+i))
	}
	b.Tokens, b.Segments = append(b.Tokens, tokens...), append(b.Segments, s)
	return s
}

// After returns the position that follows a prefix. Past an image, it is not the prefix's length.
func (b *Batch) After(prefix kernels.Segment) int {
	if prefix.Len == 0 {
		return 0
	}
	return b.Positions[prefix.Start+prefix.Len-1].next()
}

// Reset empties the batch, and keeps its memory.
func (b *Batch) Reset() {
	*b = Batch{
		Tokens: b.Tokens[:0], Positions: b.Positions[:0], Segments: b.Segments[:0],
		CacheRows: b.CacheRows[:0], DropoutKeys: b.DropoutKeys[:0],
	}
}

// inputs is a Batch on the device.
type inputs struct {
	tokens, featureRows, cacheRows, keys kernels.Tensor // I32 [tokens, 1]
	segments, angles                     kernels.Tensor
	features                             kernels.Tensor // [tokens, hidden], if the model sees
	hostAngles                           []float32
}

func (m *Model) newInputs(block *kernels.Block, tokens int) inputs {
	column := func() kernels.Tensor { return block.New(kernels.I32, tokens, 1) }
	in := inputs{
		tokens: column(), cacheRows: column(), keys: column(),
		segments: block.New(kernels.I32, tokens, 4), angles: block.New(kernels.F32, tokens, m.Heads.Dim),
	}
	if m.Sees() {
		in.featureRows, in.features = column(), block.New(m.Precision, tokens, m.Hidden)
	}
	return in
}

// Set uploads a batch of at least one token, which must not change until the next Set.
func (p *Pass) Set(b Batch) {
	p.batch, p.first = b, 0
	in := &p.inputs
	in.hostAngles = in.hostAngles[:0]
	for _, at := range b.Positions {
		in.hostAngles = p.m.angles.appendRow(in.hostAngles, at)
	}
	kernels.Write(p.ops, p.used(in.tokens), b.Tokens)
	kernels.Write(p.ops, p.used(in.angles), in.hostAngles)
	kernels.Write(p.ops, p.segments().Table, b.Segments)
	if len(b.CacheRows) > 0 {
		kernels.Write(p.ops, p.used(in.cacheRows), b.CacheRows)
	}
	if len(b.DropoutKeys) > 0 {
		kernels.Write(p.ops, p.used(in.keys), b.DropoutKeys)
	}
	if len(b.images) > 0 {
		p.setFeatures()
	}
}

func (p *Pass) segments() kernels.Segments {
	return kernels.Segments{List: p.batch.Segments, Table: p.inputs.segments.Slice(0, len(p.batch.Segments))}
}
