package reasoning

import (
	"errors"
	"fmt"
	"strings"
	"text/template"
)

// DefaultPrompt asks the policy for a trace. It is short because every sample pays for it.
const DefaultPrompt = `{{.Question}}
{{range .Options}}{{.Label}}. {{.Text}}
{{end}}
{{if .Options -}}
For each option, tag the evidence, as in <finding>fever</finding>, then <support> or <refute> it. End with <answer>letter</answer>.
{{- else if eq .Kind "report" -}}
For each possible finding, tag the evidence, as in <finding>clear lungs</finding>, then <support> or <refute> it. End with <Final Report> Findings: ... Impression: ... </Final Report>.
{{- else -}}
For each possible answer, tag the evidence, as in <finding>fever</finding>, then <support> or <refute> it. End with <answer>a short answer</answer>.
{{- end}}`

// Prompt turns an item into what the policy is asked, in training and evaluation alike.
type Prompt struct{ template *template.Template }

// policyView is all that a prompt can see of an item.
type policyView struct {
	Kind     Kind
	Question string
	Options  []Option
}

// ParsePrompt reads a text/template over .Kind, .Question and .Options (each
// with .Label and .Text), and tries it, so that a mistake shows before any work.
func ParsePrompt(text string) (*Prompt, error) {
	parsed, err := template.New("prompt").Parse(text)
	if err != nil {
		return nil, err
	}
	p := &Prompt{parsed}
	const question = "Which is it?"
	options := []Option{{"A", "this"}, {"B", "that"}, {"C", "both"}, {"D", "neither"}}
	tried, err := p.Render(Item{Kind: Choice, Question: question, Options: options})
	if err != nil {
		return nil, err
	}
	if !strings.Contains(tried, question) {
		return nil, errors.New("the prompt never shows {{.Question}}")
	}
	return p, nil
}

// Render writes the prompt for an item.
func (p *Prompt) Render(item Item) (string, error) {
	var text strings.Builder
	if err := p.template.Execute(&text, policyView{item.Kind, item.Question, item.Options}); err != nil {
		return "", fmt.Errorf("%w (a prompt sees only .Kind, .Question and .Options)", err)
	}
	return text.String(), nil
}
