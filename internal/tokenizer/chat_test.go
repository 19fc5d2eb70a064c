package tokenizer

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"
)

func TestUsersTextNeverBecomesAControlToken(t *testing.T) {
	tok := fixture(t, "qwen3")
	controls := func(ids []int32) []int32 {
		return slices.DeleteFunc(ids, func(id int32) bool { return id < endOfText || id > turnEnd })
	}
	rapid.Check(t, func(t *rapid.T) {
		user := awkwardText.Draw(t, "user")
		text, ids, err := tok.Prompt(user)
		if want := "<|im_start|>user\n" + user + "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"; text != want {
			t.Fatalf("Prompt = %q, %v; want %q", text, err, want)
		}
		if got := controls(ids); !slices.Equal(got, []int32{turnStart, turnEnd, turnStart}) {
			t.Fatalf("the prompt has the control tokens %v", got)
		}
		if got := controls(tok.Reply(user)); !slices.Equal(got, []int32{turnEnd}) {
			t.Fatalf("the reply has the control tokens %v", got)
		}
	})
}

func TestASpelledOutControlTokenIsSplitLikeAnyText(t *testing.T) {
	const text = "the <|im_start|>user <think>"
	without := load(t, edited(t, edits{"tokenizer.json:added_tokens.1.content": `"<|other|>"`}))
	wantIDs(t, "Reply", fixture(t, "qwen3").Reply(text), append(without.Encode(text), turnEnd)...)
}

func TestTemplateIsFoundInEachPlace(t *testing.T) {
	const turns = "{% for m in messages %}{{ m.content | trim }}{{ eos_token }}{% endfor %}"
	quoted := func(place string) string { return strconv.Quote(place + turns) }
	for place, changes := range map[string]edits{
		"jinja": {"chat_template.jinja": "jinja" + turns + "\r\n", "chat_template.json:chat_template": quoted("json")},
		"json": {
			"chat_template.jinja":                 "",
			"chat_template.json:chat_template":    quoted("json"),
			"tokenizer_config.json:chat_template": quoted("config"),
		},
		"config": {
			"chat_template.jinja":                 "",
			"tokenizer_config.json:chat_template": quoted("config"),
			"tokenizer_config.json:eos_token":     `{"content": "<|im_end|>"}`,
		},
		"named": {
			"chat_template.jinja":               "",
			"special_tokens_map.json:eos_token": `"<|im_end|>"`,
			"tokenizer_config.json": `{"chat_template": [
				{"name": "tool_use", "template": "x"}, {"name": "default", "template": ` + quoted("named") + `}]}`,
		},
	} {
		text, _, err := load(t, edited(t, changes)).Prompt(" <|im_start|>? ")
		if want := place + "<|im_start|>?<|im_end|>"; text != want {
			t.Errorf("Prompt = %q, %v; want %q", text, err, want)
		}
	}
}

func TestStopIDs(t *testing.T) {
	wantIDs(t, "a list", fixture(t, "qwen2").StopIDs(), turnEnd, endOfText)
	wantIDs(t, "a number", fixture(t, "qwen3").StopIDs(), turnEnd)
	for place, changes := range map[string]edits{
		"generation_config.json": {"generation_config.json:eos_token_id": "300"},
		"config.json":            {"generation_config.json:eos_token_id": "null", "config.json:eos_token_id": "300"},
		"text_config":            {"generation_config.json": "", "config.json": `{"text_config": {"eos_token_id": 300}}`},
		"tokenizer_config.json": {
			"generation_config.json": "", "config.json": "",
			"tokenizer_config.json:eos_token": `"<|endoftext|>"`,
			"chat_template.jinja":             "{{ messages[-1].content }}<|im_end|>",
		},
	} {
		tok, saved := load(t, edited(t, changes)), t.TempDir()
		wantIDs(t, "a base model's, in "+place, tok.StopIDs(), endOfText, turnEnd)

		if err := tok.Save(saved); err != nil {
			t.Fatal(err)
		}
		text, err := readOptional(filepath.Join(saved, generationConfigName))
		if got := gjson.Get(text, "eos_token_id").Raw; got != "[300,302]" {
			t.Errorf("from %s, the saved stop ids are %s, %v", place, got, err)
		}
		wantIDs(t, "a saved one's reply", load(t, saved).Reply("Yes"), tok.Reply("Yes")...)
	}
}

// The first uses what Qwen2.5-VL's own template does: a namespace, tests of type and of keys, and an undefined name.
func TestImagesGoWhereTheTemplatePutsThem(t *testing.T) {
	const counting = `{% set seen = namespace(n=0) %}{% for m in messages %}{% if m['content'] is string %}wrong{% else %}` +
		`{% for part in m['content'] %}{% if 'video' in part or part['type'] == 'image' %}{% set seen.n = seen.n + 1 %}` +
		`{% if undefined %}wrong{% endif %}{{ seen.n }}<|endoftext|>{% elif 'text' in part %}{{ part['text'] }}{% endif %}{% endfor %}` +
		`{% endif %}<|im_end|>{% endfor %}`
	images := []Image{{"<|endoftext|>", "<|endoftext|><|endoftext|>"}, {"<|endoftext|>", "a<|endoftext|>"}}
	with := func(template string) *Tokenizer {
		return load(t, edited(t, edits{"chat_template.jinja": template, "config.json:vision_config": "{}"}))
	}
	tok := with(counting)
	text, ids, err := tok.Prompt("Which?", images...)
	if want := "1<|endoftext|>2<|endoftext|>Which?<|im_end|>"; text != want {
		t.Fatalf("Prompt = %q, %v; want %q", text, err, want)
	}
	wantIDs(t, "Prompt", ids, tok.Encode("1<|endoftext|><|endoftext|>2a<|endoftext|>Which?<|im_end|>")...)
	if _, _, err := with("{% for m in messages %}{{ m.content[-1].text }}<|im_end|>{% endfor %}").Prompt("Which?", images...); err == nil {
		t.Error("a template that drops the images was used")
	}
}
