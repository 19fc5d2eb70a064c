package tokenizer

import (
	"fmt"
	"path/filepath"

	"github.com/tidwall/gjson"
)

// Plain is the tokenizer of a model that does not chat, such as RoBERTa. It is
// safe for concurrent use.
type Plain struct{ t *Tokenizer }

// LoadPlain reads the tokenizer in a model folder.
func LoadPlain(dir string) (Plain, error) {
	files, err := readFolder(dir)
	if err != nil {
		return Plain{}, err
	}
	spec := files.tokenizer.Map()
	delete(spec, "added_tokens")
	t, err := build(spec, gjson.Result{})
	if err != nil {
		return Plain{}, fmt.Errorf("%s: %w", filepath.Join(dir, SpecName), err)
	}
	return Plain{t}, nil
}

// Encode returns the ids of text. A special token that it spells out stays text.
func (p Plain) Encode(text string) []int32 { return p.t.Encode(text) }

// ID looks up a token of the vocabulary, such as <s>.
func (p Plain) ID(token string) (id int32, ok bool) {
	id, ok = p.t.bpe.ids[token]
	return id, ok
}
