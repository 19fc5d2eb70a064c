package reasoning

import (
	"strings"
	"testing"
)

func TestDefaultPrompt(t *testing.T) {
	prompt, err := ParsePrompt(DefaultPrompt)
	if err != nil {
		t.Fatal(err)
	}
	for want, item := range map[string]Item{
		anemia.Question + "\nA. Iron\nB. Vitamin B12\n\nFor each option": anemia,
		"Report it.\n\nFor each possible finding":                        {Kind: Report, Question: "Report it."},
		"Which organ?\n\nFor each possible answer":                       {Kind: Open, Question: "Which organ?"},
	} {
		if got, err := prompt.Render(item); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("got %q, %v; want it to begin with %q", got, err, want)
		}
	}
}

func TestPromptCannotSeeWhatThePolicyMustNot(t *testing.T) {
	for _, field := range []string{"Answer", "Reasoning", "Description"} {
		if _, err := ParsePrompt("{{.Question}} {{." + field + "}}"); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("a prompt with .%s gives the error %v", field, err)
		}
	}
	prompt, err := ParsePrompt("{{.}}")
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := prompt.Render(Item{ID: "secret", Answer: "secret", Reasoning: "secret", Description: "secret"}); strings.Contains(got, "secret") {
		t.Errorf("the prompt shows %q", got)
	}
}

func TestPromptMustShowTheQuestion(t *testing.T) {
	if _, err := ParsePrompt("Answer: {question}"); err == nil {
		t.Error("a prompt without the question is accepted")
	}
}
