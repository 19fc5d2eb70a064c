package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"pathfinder/internal/llm/llmtest"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/picture"
)

func TestEveryTeacherStageSendsPixelsAndNothingElseOfAnImage(t *testing.T) {
	server := llmtest.Start(t, llmtest.Teach)
	c := newClassroom(t, 0, pricedAt(server)+"image_size = 32")
	scan, err := os.ReadFile("../../internal/picture/testdata/window.dcm") // 35×19, of a patient called Secret
	modeltest.Must(t, err)
	c.write("Secret.dcm", string(scan))
	c.write("items.jsonl", `{"question": "Alone?", "answer": "yes", "images": ["Secret.dcm"]}
		{"question": "Described?", "answer": "yes", "images": ["Secret.dcm"], "description": "A ramp."}
		{"question": "Reasoned?", "answer": "yes", "images": ["Secret.dcm"], "reasoning": "It rises."}
		{"question": "Text?", "answer": "yes"}`)
	c.pf("run", "p.hcl")
	if sent := len(server.Requests()); sent != 4*4 {
		t.Fatalf("%d requests", sent)
	}
	for _, r := range server.Requests() {
		instructions, item := r.Messages[0].Content, r.Messages[1]
		says := func(text string) bool { return strings.Contains(item.Content, text) }
		if says("Text?") == strings.Contains(instructions, "Look at them") || says("Text?") != (len(item.Images) == 0) ||
			says("Described?") != says("A ramp.") || says("Reasoned?") != says("It rises.") || strings.Contains(r.Body, "Secret") || strings.Contains(r.Body, ".png") {
			t.Errorf("sent %s", r.Body)
		}
		for _, file := range item.Images {
			if img, err := picture.Decode(file); err != nil || img.Rect.Dx() != 32 || bytes.Contains(file, []byte("Secret")) {
				t.Errorf("%s was sent %q: %v", r.Format.Schema.Name, file, err)
			}
		}
	}
}
