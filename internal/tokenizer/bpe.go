package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// bpe is a vocabulary of byte strings, and the rules that merge two into one.
type bpe struct {
	ids        map[string]int32
	byteIDs    [256]int32
	merges     map[pair]merge
	wholeWords bool // a word in the vocabulary is taken as it is, as in Llama 3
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
	for token, value := range vocab.ForEach {
		id, err := parseID(value)
		if err != nil {
			return fmt.Errorf("token %q: %w", token.Str, err)
		}
		if bytes := tokenBytes(token.Str); bytes != "" {
			b.ids[bytes] = id
		}
	}
	if len(b.ids) == 0 {
		return errors.New("the vocabulary is empty")
	}
	for i := range b.byteIDs {
		b.byteIDs[i] = b.id(string([]byte{byte(i)}))
	}
	return nil
}

func (b *bpe) readMerges(rules gjson.Result) error {
	b.merges = make(map[pair]merge, len(b.ids))
	for rank, rule := range rules.ForEach {
		left, right, _ := strings.Cut(rule.Str, " ")
		if rule.IsArray() {
			left, right = rule.Get("0").Str, rule.Get("1").Str
		}
		left, right = tokenBytes(left), tokenBytes(right)
		parts, whole := pair{b.id(left), b.id(right)}, b.id(left+right)
		if min(parts.left, parts.right, whole) == none {
			return fmt.Errorf("merge %s needs a token that is not in the vocabulary", rule.Raw)
		}
		b.merges[parts] = merge{int32(rank.Int()), whole}
	}
	return nil
}

func (b *bpe) id(token string) int32 {
	if id, ok := b.ids[token]; ok {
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

// tokenBytes returns the bytes that a token stands for. An added token need not
// be spelled in symbols; then it has none, and no merge reaches it.
func tokenBytes(token string) string {
	bytes := make([]byte, 0, 32)
	for _, symbol := range token {
		if int(symbol) >= len(symbolBytes) || symbolBytes[symbol] == none {
			return ""
		}
		bytes = append(bytes, byte(symbolBytes[symbol]))
	}
	return string(bytes)
}
