package tokenizer

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

const fixtures = "../model/testdata"

func load(t *testing.T, dir string) *Tokenizer {
	t.Helper()
	tok, err := Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return tok
}

func fixture(t *testing.T, family string) *Tokenizer { return load(t, filepath.Join(fixtures, family)) }

// edits changes files. The key "name" replaces a file, or removes it if the value
// is empty; "name:path" sets one JSON value in it.
type edits map[string]string

// edited returns a copy of the qwen3 fixture with changes.
func edited(t *testing.T, changes edits) string {
	t.Helper()
	files := make(map[string]string)
	var err error
	for _, name := range append([]string{modelConfigName}, Files...) {
		if files[name], err = readOptional(filepath.Join(fixtures, "qwen3", name)); err != nil {
			t.Fatal(err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if name, path, inside := strings.Cut(key, ":"); !inside {
			files[name] = changes[key]
		} else if files[name], err = sjson.SetRaw(files[name], path, changes[key]); err != nil {
			t.Fatal(err)
		}
	}
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// The qwen3 fixture's added tokens.
const (
	endOfText = 300 + iota
	turnStart
	turnEnd
	think
)

func wantIDs(t *testing.T, what string, got []int32, want ...int32) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func jsonIDs(list gjson.Result) (ids []int32) {
	for _, id := range list.Array() {
		ids = append(ids, int32(id.Int()))
	}
	return ids
}

// awkwardText is rich in added tokens and in parts of them.
var awkwardText = rapid.Map(rapid.SliceOf(rapid.OneOf(
	rapid.String(),
	rapid.SampledFrom([]string{"<|im_end|>", "<|im_start|>", "<|endoftext|>", "<|im_", "end|>", "<", " ", "\n", "the"}),
)), func(pieces []string) string { return strings.Join(pieces, "") })

func TestPromptsAndRepliesEqualTransformers(t *testing.T) {
	for _, family := range []string{"llama", "qwen2", "qwen3"} {
		tok := fixture(t, family)
		expected, err := os.ReadFile(filepath.Join(fixtures, family, "expected.json"))
		samples := gjson.GetBytes(expected, "samples").Array()
		if len(samples) == 0 {
			t.Fatalf("%s has no samples: %v", family, err)
		}
		var together sync.WaitGroup
		for _, sample := range samples {
			together.Go(func() {
				_, prompt, err := tok.Prompt(sample.Get("question").Str)
				if err != nil {
					t.Error(err)
				}
				wantIDs(t, family+" prompt", prompt, jsonIDs(sample.Get("prompt"))...)
				wantIDs(t, family+" reply", tok.Reply(sample.Get("reply").Str), jsonIDs(sample.Get("completion"))...)
			})
		}
		together.Wait()
	}
}

func TestDecodeUndoesReply(t *testing.T) {
	llama, qwen := fixture(t, "llama"), fixture(t, "qwen3")
	rapid.Check(t, func(t *rapid.T) {
		text := awkwardText.Draw(t, "text")
		if got := llama.Decode(llama.Reply(text)); got != text {
			t.Fatalf("llama gave back %+q", got)
		}
		if got := qwen.Decode(qwen.Reply(text)); got != norm.NFC.String(text) {
			t.Fatalf("qwen gave back %+q", got)
		}
	})
}

func TestDecodeIsAlwaysValidText(t *testing.T) {
	tok := fixture(t, "qwen3")
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOf(rapid.Int32Range(-1, int32(tok.Size())+5)).Draw(t, "ids")
		if text := tok.Decode(ids); !utf8.ValidString(text) {
			t.Fatalf("decoded to %q", text)
		}
	})
	cutShort := tok.Encode("中")[:2]
	ids := slices.Concat([]int32{turnStart, think, int32(tok.Size())}, cutShort, cutShort)
	if got, want := tok.Decode(ids), "<think>\ufffd\ufffd"; got != want {
		t.Errorf("Decode = %q, want %q", got, want)
	}
}

func TestBrokenCharactersEncodeAsReplacements(t *testing.T) {
	tok := fixture(t, "qwen3")
	wantIDs(t, "Encode", tok.Encode("a\xffb"), tok.Encode("a\ufffdb")...)
	wantIDs(t, "Reply", tok.Reply("a\xffb"), tok.Reply("a\ufffdb")...)
}

func TestAddedTokens(t *testing.T) {
	tok := load(t, edited(t, edits{
		"tokenizer_config.json:added_tokens_decoder": `{
			"305": {"content": "<think>ing"},
			"306": {"content": "é!", "normalized": true}}`,
	}))
	wantIDs(t, "adjacent", tok.Encode("<|im_end|><think><|endoftext|>"), turnEnd, think, endOfText)
	wantIDs(t, "longest", tok.Encode("<think>ing"), 305)
	wantIDs(t, "longest cut short", tok.Encode("<think>in"), append([]int32{think}, tok.Encode("in")...)...)
	wantIDs(t, "normalized", tok.Encode("e\u0301!"), 306)
	if tok.Size() != 307 {
		t.Errorf("Size = %d, want 307", tok.Size())
	}
}

func TestMerging(t *testing.T) {
	small := edits{
		"tokenizer.json:model.vocab":  `{"a": 0, "b": 1, "c": 2, "aa": 3, "bc": 4, "ab": 5, "aabc": 6, "cc": 7}`,
		"tokenizer.json:model.merges": `["b c", ["a", "a"], "a b", "aa bc"]`,
	}
	tok := load(t, edited(t, small))
	wantIDs(t, "lowest rank first", tok.Encode("abc"), 0, 4)
	wantIDs(t, "leftmost first", tok.Encode("aaa"), 3, 0)
	wantIDs(t, "merges of merges", tok.Encode("aabcab"), 6, 5)
	wantIDs(t, "unknown bytes vanish", tok.Encode("bxc"), 4)
	wantIDs(t, "no merge leads there", tok.Encode("cc"), 2, 2)
	wantIDs(t, "nor the second time", tok.Encode("cc"), 2, 2)
	wantIDs(t, "a word that is one token", tok.Encode("aabc\naabc"), 6, 6)

	small["tokenizer.json:model.ignore_merges"] = "true"
	wantIDs(t, "ignore_merges", load(t, edited(t, small)).Encode("cc"), 7)
}

func TestSplitting(t *testing.T) {
	const text = "He'S  12mg.\n\n\u00a0 it's"
	for family, want := range map[string][]string{
		"llama": {"He", "'", "S", "  ", "1", "2", "mg", ".", "\n\n\u00a0", " it", "'s"},
		"qwen2": {"He", "'S", " ", " ", "1", "2", "mg", ".\n\n", "\u00a0", " it", "'s"},
	} {
		var got []string
		fixture(t, family).splitter.split(text, func(word []byte) { got = append(got, string(word)) })
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", family, got, want)
		}
	}
}

func TestLoadNamesWhatItCannotUse(t *testing.T) {
	const split, byteLevel = "tokenizer.json:pre_tokenizer.pretokenizers.0", "tokenizer.json:pre_tokenizer.pretokenizers.1"
	for want, changes := range map[string]edits{
		"has no tokenizer.json":                  {"tokenizer.json": ""},
		"tokenizer.json is not valid JSON":       {"tokenizer.json": `{"model": {`},
		`model "Unigram" is not supported`:       {"tokenizer.json:model.type": `"Unigram"`},
		`option "byte_fallback"`:                 {"tokenizer.json:model.byte_fallback": "true"},
		`option "dropout"`:                       {"tokenizer.json:model.dropout": "0.1"},
		`option "unk_token"`:                     {"tokenizer.json:model.unk_token": `"a"`, "tokenizer.json:model.vocab": `{"a": 0}`},
		"vocabulary is empty":                    {"tokenizer.json:model.vocab": "{}"},
		`token "a": -1 is not a token id`:        {"tokenizer.json:model.vocab.a": "-1"},
		`"b" has the id 0, as another has`:       {"tokenizer.json:model.vocab": `{"a": 0, "b": 0}`},
		"tokenizer_config.json is not valid":     {"tokenizer_config.json": strings.Repeat("[", 1e5) + strings.Repeat("]", 1e5)},
		`merge "q z" needs a token`:              {"tokenizer.json:model.merges.0": `"q z"`},
		`normalizer "NFKC"`:                      {"tokenizer.json:normalizer.type": `"NFKC"`},
		`decoder "Metaspace"`:                    {"tokenizer.json:decoder.type": `"Metaspace"`},
		`pre-tokenizer "Whitespace"`:             {split + ".type": `"Whitespace"`},
		`behavior "Removed"`:                     {split + ".behavior": `"Removed"`},
		"pre-tokenizer: error parsing":           {split + ".pattern.Regex": `"("`},
		`option "add_prefix_space"`:              {byteLevel + ".add_prefix_space": "true"},
		"does not end in ByteLevel":              {byteLevel + ".type": `"Digits"`},
		`"<|endoftext|>": option "lstrip"`:       {"tokenizer.json:added_tokens.0.lstrip": "true"},
		"no chat template":                       {"chat_template.jinja": ""},
		"chat template: ":                        {"chat_template.jinja": "{% if %}"},
		"needs a system turn":                    {"chat_template.jinja": "{{ raise_exception('needs a system turn') }}"},
		"does not end the assistant's turn":      {"chat_template.jinja": "{{ messages[-1].content }}"},
		"eos_token_id 999 is not one of the tok": {"generation_config.json:eos_token_id": "999"},
	} {
		if _, err := Load(edited(t, changes)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
