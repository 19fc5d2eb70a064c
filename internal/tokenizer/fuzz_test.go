package tokenizer_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"unicode/utf8"

	"pathfinder/internal/fuzztest"
	"pathfinder/internal/tokenizer"
)

const (
	fuzzSpec = `{"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2, "Ġ": 3, "abab": 4, "1": 5}, "merges": ["a b", ["ab", "ab"]]},
		"added_tokens": [{"id": 6, "content": "<end>", "special": true}, {"id": 7, "content": "ba", "normalized": true}],
		"normalizer": {"type": "NFC"}, "decoder": {"type": "ByteLevel"},
		"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits"}, {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "\\s+(?!\\S)"}}, {"type": "ByteLevel"}]}}`
	fuzzTemplate = "{% for m in messages %}{{ m.content }}<end>{% endfor %}"
)

// converse loads a folder's files. Unless they are refused, they take any text.
func converse(t *testing.T, dir string, files map[string]string, text string) {
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	fuzztest.Within(t, 512<<20, func() {
		loaded, err := tokenizer.Load(dir)
		if err != nil {
			return
		}
		_, prompt, _ := loaded.Prompt(text) // a template may refuse a text
		ids := slices.Concat(prompt, loaded.Encode(text), loaded.Reply(text), loaded.StopIDs())
		if slices.Min(ids) < 0 || int(slices.Max(ids)) >= loaded.Size() || !utf8.ValidString(loaded.Decode(ids)) {
			t.Fatalf("a tokenizer of %d gives the ids %v, which are %q", loaded.Size(), ids, loaded.Decode(ids))
		}
	})
}

func FuzzFiles(f *testing.F) {
	f.Add(fuzzSpec, `{"eos_token": {"content": "<end>"}, "added_tokens_decoder": {"8": {"content": "<x>", "special": true}}}`, "abab ba 11<end>\xff")
	f.Add(`{"model": {"type": "BPE", "vocab": {"a": 0, "aa": 0}, "merges": ["a a"]}, "added_tokens": [{"id": 1, "content": "<end>", "special": true}],
		"pre_tokenizer": {"type": "ByteLevel"}, "decoder": {"type": "ByteLevel"}}`, "{}", "aaa aaaa")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, spec, config, text string) {
		converse(t, dir, map[string]string{tokenizer.SpecName: spec, "tokenizer_config.json": config, "chat_template.jinja": fuzzTemplate}, text)
	})
}

func FuzzTemplate(f *testing.F) {
	f.Add(fuzzTemplate, "ab")
	f.Add("{% set n = namespace(i=0) %}{% macro f(x) %}{{ x[1:] | trim }}{% endmacro %}{{ f(messages[-1].content) * 2 }}{{ 7 // 2 % 3 }}"+fuzzTemplate, " a")
	for _, template := range fuzztest.Files(f, "../model/testdata/*/chat_template.jinja") {
		f.Add(string(template)+"<end>", "a")
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, template, text string) {
		converse(t, dir, map[string]string{tokenizer.SpecName: fuzzSpec, "chat_template.jinja": template}, text)
	})
}
