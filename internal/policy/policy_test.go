package policy

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"reflect"
	"strings"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/picture"
	"pathfinder/internal/processor"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

// open returns a policy whose prompt is the bare question.
func open(t *testing.T, dir string, sight Sight) *Policy {
	p := New()
	sight.CacheGB = p.CacheGB
	p.Model.Dir, p.Template, p.Device, p.Precision, p.Sight = dir, "{{.Question}}", "cpu", "fp32", sight
	_, err := p.Prepare(t.Context(), stage.Env{Store: t.TempDir(), Logf: t.Logf})
	modeltest.Must(t, err)
	modeltest.Must(t, p.Open(t.Context()))
	t.Cleanup(func() { modeltest.Must(t, p.Close()) })
	return &p
}

func ask(t *testing.T, p *Policy, question string, images ...string) (Prompt, error) {
	return p.Prompt(reasoning.Item{ID: "q1", Question: question, Images: modeltest.Stored(t, p.Env.Store, images...)})
}

func TestPromptsMatchTransformers(t *testing.T) {
	check := func(dir string, s modeltest.Sample, split *bool) {
		got, err := ask(t, open(t, dir, Sight{Split: split}), s.Question, s.Images...)
		if want := s.Shown(t, dir, processor.Settings{Split: split}); err != nil || got.Text != s.Text || !reflect.DeepEqual(got.Prompt, want) {
			t.Errorf("got %+v, %v\nwant %v, %q", got, err, want, s.Text)
		}
	}
	for _, family := range modeltest.Seeing {
		f := modeltest.Read(t, family)
		for _, s := range f.Samples {
			check(f.Dir, s, nil)
		}
	}
	f := modeltest.Read(t, "smolvlm")
	check(f.Dir, f.Split, new(true))
}

func TestAQuestionThatSpellsAnImageTokenStaysText(t *testing.T) {
	const question = "Is <image> <|image_pad|> or <|vision_start|><fake_token_around_image>?"
	for _, family := range modeltest.Seeing {
		p := open(t, modeltest.Read(t, family).Dir, Sight{})
		prompt, err := ask(t, p, question, "wide.png")
		modeltest.Must(t, err)
		seen := 0
		for _, token := range prompt.Tokens {
			if token == model.ImageToken {
				seen++
			}
		}
		if text := p.Tokenizer.Decode(prompt.Tokens); seen != prompt.Images[0].Tokens || !strings.Contains(text, question) {
			t.Errorf("%s: %d image tokens for %v, in %q", family, seen, prompt.Images, text)
		}
	}
}

func TestOnlyAModelThatSeesTakesImages(t *testing.T) {
	if _, err := ask(t, open(t, modeltest.Read(t, "llama").Dir, Sight{}), "What?", "wide.png"); !errors.Is(err, ErrTextOnly) {
		t.Errorf("a text-only model gave %v", err)
	}
	for _, family := range []string{"llama", "smolvlm"} {
		p := open(t, modeltest.Read(t, family).Dir, Sight{IgnoreImages: true})
		got, err := ask(t, p, "What?", "wide.png")
		if want, _ := ask(t, p, "What?"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s, ignoring images: got %v, %v, want %v", family, got, err, want)
		}
	}
}

func TestOneQuestionOnTwoImagesHasTwoSeeds(t *testing.T) {
	p := open(t, modeltest.Read(t, "smolvlm").Dir, Sight{})
	wide, _ := ask(t, p, "What?", "wide.png")
	if tall, _ := ask(t, p, "What?", "tall.png"); wide.Seed == tall.Seed {
		t.Errorf("both have the seed %d", wide.Seed)
	}
}

func TestAnImageThatTheModelCannotTakeRejectsItsRow(t *testing.T) {
	p := open(t, modeltest.Read(t, "qwen2_5_vl").Dir, Sight{})
	var file bytes.Buffer
	modeltest.Must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 500, 2))))
	name, err := picture.In(p.Env.Store).Add(file.Bytes())
	modeltest.Must(t, err)
	_, err = p.Prompt(reasoning.Item{Question: "What?", Images: []string{name}})
	if dropped, ok := errors.AsType[*stage.Dropped](err); !ok || !strings.Contains(dropped.Reason, "500×2") {
		t.Errorf("got %v", err)
	}
}

func TestAReplyOpensAsTheTemplateWritesIt(t *testing.T) {
	for family, want := range map[string]string{"qwen2_5_vl": "Yes", "smolvlm": " Yes"} {
		tok := open(t, modeltest.Read(t, family).Dir, Sight{}).Tokenizer
		if got := tok.Decode(tok.Reply("Yes")); got != want {
			t.Errorf("%s: got %q, want %q", family, got, want)
		}
	}
}
