package processor

import (
	"os"
	"path/filepath"
	"testing"

	"pathfinder/internal/encoder"
	"pathfinder/internal/fuzztest"
	"pathfinder/internal/model"
	"pathfinder/internal/tokenizer"
)

// The configs of a model that sees are refused, or lay out any image.
func FuzzConfigs(f *testing.F) {
	const models = "../model/testdata/"
	f.Add(fuzztest.Files(f, models+"qwen2_5_vl/config.json")[0], fuzztest.Files(f, models+"qwen2_5_vl/"+tokenizer.PreprocessorName)[0], uint16(640), uint16(3))
	f.Add(fuzztest.Files(f, models+"smolvlm/config.json")[0], fuzztest.Files(f, models+"smolvlm/"+tokenizer.ProcessorName)[0], uint16(31), uint16(2000))
	f.Add(fuzztest.Files(f, models+"roberta/config.json")[0], []byte("{}"), uint16(0), uint16(0))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, config, settings []byte, width, height uint16) {
		if text, err := encoder.ParseRoBERTa(config); err == nil && min(text.Context, text.Vocabulary, text.Hidden(), text.Layers()) < 1 {
			t.Fatalf("%+v is accepted", text)
		}
		for name, data := range map[string][]byte{model.ConfigName: config, tokenizer.ProcessorName: settings, tokenizer.PreprocessorName: settings} {
			if err := os.WriteFile(filepath.Join(dir, name), data, 0o666); err != nil {
				t.Fatal(err)
			}
		}
		fuzztest.Within(t, 256<<20, func() {
			p, err := Load(dir, Settings{Split: new(width%2 == 1)})
			if err != nil {
				return
			}
			if layout, err := p.Lay(1+int(width), 1+int(height)); err == nil && min(layout.Tokens, layout.Patches) < 1 {
				t.Fatalf("an image has %d tokens, of %d patches", layout.Tokens, layout.Patches)
			}
		})
	})
}
