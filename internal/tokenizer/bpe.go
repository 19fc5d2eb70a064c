package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// bpe is a vocabulary of byte strings, and the rules that merge two into one.
type bpe struct {
	ids        map[string]int32
	byteIDs    [256]int32
	merges     map[pair]merge
	wholeWords bool // a word in the vocabulary is taken as it is, as in Llama 3

	// whole marks, by id, the tokens whose bytes have been seen to merge into them alone.
	// Most words are such, and are merged only once.
	whole []atomic.Bool
}

type pair struct{ left, right int32 }

type merge struct {
	rank int32 // the lowest applies first
	id   int32
}

// none stands for an absent id or position.
const none = -1

func newBPE(spec map[string]gjson.Result) (*bpe, error) {
	// Older files, such as RoBERTa's, name no type.
	if kind := spec["type"].Str; kind != "BPE" && (kind != "" || !spec["merges"].Exists()) {
		return nil, unsupported("model", kind)
	}
	for _, option := range []string{"byte_fallback", "dropout", "continuing_subword_prefix", "end_of_word_suffix"} {
		if value := spec[option]; value.Bool() || value.Str != "" {
			return nil, unsupported("BPE option", option)
		}
	}
	b := &bpe{wholeWords: spec["ignore_merges"].Bool()}
	if err := b.readVocabulary(spec["vocab"]); err != nil {
		return nil, err
	}
	if spec["unk_token"].Str != "" && slices.Contains(b.byteIDs[:], none) {
		return nil, unsupported("BPE option", "unk_token")
	}
	return b, b.readMerges(spec["merges"])
}

func (b *bpe) readVocabulary(vocab gjson.Result) error {
	b.ids = make(map[string]int32, strings.Count(vocab.Raw, ","))
	var (
		bytes []byte
		taken []bool // by id
	)
	for token, value := range vocab.ForEach {
		id, err := parseID(value)
		if err != nil {
			return fmt.Errorf("token %q: %w", token.Str, err)
		}
		taken = append(taken, make([]bool, max(int(id)+1-len(taken), 0))...)
		if taken[id] {
			return fmt.Errorf("token %q has the id %d, as another has", token.Str, id)
		}
		taken[id] = true
		if bytes = appendBytes(bytes[:0], token.Str); len(bytes) > 0 {
			b.ids[string(bytes)] = id
		}
	}
	b.whole = make([]atomic.Bool, len(taken))
	if len(b.ids) == 0 {
		return errors.New("the vocabulary is empty")
	}
	for i := range b.byteIDs {
		b.byteIDs[i] = b.id([]byte{byte(i)})
	}
	return nil
}

func (b *bpe) readMerges(rules gjson.Result) error {
	b.merges = make(map[pair]merge, len(b.ids))
	var bytes []byte
	for rank, rule := range rules.ForEach {
		left, right, _ := strings.Cut(rule.Str, " ")
		if rule.IsArray() {
			left, right = rule.Get("0").Str, rule.Get("1").Str
		}
		bytes = appendBytes(bytes[:0], left)
		cut := len(bytes)
		bytes = appendBytes(bytes, right)
		parts, whole := pair{b.id(bytes[:cut]), b.id(bytes[cut:])}, b.id(bytes)
		if min(parts.left, parts.right, whole) == none {
			return fmt.Errorf("merge %s needs a token that is not in the vocabulary", rule.Raw)
		}
		b.merges[parts] = merge{int32(rank.Int()), whole}
	}
	return nil
}

func (b *bpe) id(token []byte) int32 {
	if id, ok := b.ids[string(token)]; ok {
		return id
	}
	return none
}

// symbolBytes undoes the way that tokens are spelled in the file: a printable
// Latin-1 character is itself, and the other bytes are U+0100 onwards, in order.
var symbolBytes = func() (table [0x100 + 68]int16) {
	next := 0x100
	for b := range int16(0x100) {
		table[b] = b
		if b <= ' ' || 0x7f <= b && b <= 0xa0 || b == 0xad {
			table[b], table[next] = none, b
			next++
		}
	}
	return table
}()

// appendBytes appends the bytes that a token stands for. An added token need not
// be spelled in symbols; then it has none, and no merge reaches it.
func appendBytes(bytes []byte, token string) []byte {
	before := len(bytes)
	for _, symbol := range token {
		if int(symbol) >= len(symbolBytes) || symbolBytes[symbol] == none {
			return bytes[:before]
		}
		bytes = append(bytes, byte(symbolBytes[symbol]))
	}
	return bytes
}
