package model

import (
	"context"
	"slices"

	"pathfinder/kernels"
)

// ImageToken stands for the next row of an image's features. No id does, so a
// model that samples its own image token has only said a word.
const ImageToken int32 = -1

// Prompt is what a model is asked.
type Prompt struct {
	Tokens []int32 // ids, and ImageToken; the last is an id
	Images []Image // in the order of their tokens
}

// Image is a picture in a prompt.
type Image struct {
	Name   string
	Tokens int
	// Columns is the width of the grid that its tokens fill, one after another.
	// With 0 they take positions as text does.
	Columns int
}

// Eyes turn images into features.
type Eyes interface {
	// Features returns each image's [Tokens, hidden], in the model's precision.
	Features(ctx context.Context, images []Image) ([][]byte, error)
	// Bytes is the device memory that this may take.
	Bytes() int
}

// Shared is how many tokens all of a prompt's completions share. Its last token
// instead opens each of them, so every token that follows is computed the same way.
func (p Prompt) Shared() int { return len(p.Tokens) - 1 }

// AppendPrompt adds the shared part of a prompt, for completions to continue.
func (b *Batch) AppendPrompt(p Prompt) kernels.Segment {
	s := b.Append(kernels.Segment{}, p.Tokens[:p.Shared()]...)
	b.images = append(b.images, p.Images...)
	positions, at := b.Positions[s.Start:][:s.Len], 0
	for _, image := range p.Images {
		if image.Columns == 0 {
			continue
		}
		at += slices.Index(p.Tokens[at:], ImageToken)
		start := positions[at][0]
		for i := range image.Tokens {
			positions[at+i] = Position{start, start + int32(i/image.Columns), start + int32(i%image.Columns)}
		}
		at += image.Tokens
		for i := at; i < len(positions); i++ {
			positions[i] = At(positions[i-1].next())
		}
	}
	return s
}

// Look fetches the features of the batch's images. It comes before Pass.Set.
func (m *Model) Look(ctx context.Context, b *Batch) (err error) {
	if len(b.images) > 0 {
		b.features, err = m.Eyes.Features(ctx, b.images)
	}
	return err
}

// setFeatures uploads the batch's features, and says which row each token takes.
func (p *Pass) setFeatures() {
	row := 0
	for i, image := range p.batch.images {
		p.ops.Upload(p.inputs.features.Slice(row, image.Tokens), p.batch.features[i])
		row += image.Tokens
	}
	rows, next := slices.Repeat([]int32{-1}, len(p.batch.Tokens)), int32(0)
	for i, token := range p.batch.Tokens {
		if token == ImageToken {
			rows[i], next = next, next+1
		}
	}
	kernels.Write(p.ops, p.used(p.inputs.featureRows), rows)
}
