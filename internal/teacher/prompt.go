package teacher

import (
	"cmp"
	_ "embed" // the instructions on images
	"io"
	"strings"
	"text/template"

	"pathfinder/internal/llm"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

// promptData is what a prompt's template may use.
type promptData struct {
	Default string // the built-in instructions
	Brief
}

func parsePrompt(text string) (*template.Template, error) { return template.New("prompt").Parse(text) }

// Check tries the prompt on an item that has something in every field.
func (s *Settings) Check() error {
	if strings.TrimSpace(s.Prompt) == "" {
		return stage.Invalid("prompt", "The prompt is empty. Leave it out to use the built-in one.")
	}
	const many = 26
	t, err := parsePrompt(s.Prompt)
	if err == nil {
		err = t.Execute(io.Discard, promptData{Brief: Brief{
			Question: "?", Answer: "?", Report: "?", Description: "?", Reasoning: "?",
			Options: make([]reasoning.Candidate, many), Nodes: make([]reasoning.Node, many), Paths: make([]BriefPath, many),
		}})
	}
	if err != nil {
		return stage.Invalid("prompt", "This is not a valid Go template (%s). It may use .Default, .Question, .Options, .Answer, .Report, .Description, .Reasoning, .Nodes and .Paths.",
			strings.TrimPrefix(err.Error(), "template: "))
	}
	return nil
}

// openOptions is how many candidates extract asks for where an item has no options.
const openOptions = 4

func (b Brief) width() int { return cmp.Or(len(b.Options), openOptions) }

//go:embed images.txt
var onImages string

// instructions are the built-in ones, with a paragraph for each way in which a row is more than text.
func (s *Settings) instructions(b Brief) string {
	text := s.lesson.Instructions
	if b.Report != "" && s.lesson.OnReports != "" {
		text += "\n" + s.lesson.OnReports
	}
	if len(b.images) > 0 && !s.Teacher.IgnoreImages {
		text += "\n" + onImages
	}
	return text
}

// render returns as much of the prompt as there is, even if the template fails.
func (s *Settings) render(b Brief) (llm.Prompt, error) {
	var instructions strings.Builder
	input, err := b.encode()
	if failed := s.template.Execute(&instructions, promptData{s.instructions(b), b}); failed != nil {
		err = stage.Reject("the prompt does not fit this row: %v", failed)
	}
	return llm.Prompt{
		Name: s.lesson.Name, Instructions: instructions.String(), Input: input, Images: b.images,
		ReplyTokens: b.width() * s.lesson.ReplyTokens,
	}, err
}

// Forecast estimates what a stage will buy for an item whose graph does not exist yet.
func Forecast[Reply any](s *Settings, item reasoning.Item) stage.Estimate {
	if s.Teacher.IsRules() || item.Teachable() != nil {
		return stage.Estimate{}
	}
	brief := NewBrief(item, item.Candidates())
	prompt, _ := s.render(brief) // the template may need the graph
	return llm.Forecast[Reply](s.Teacher, prompt, brief.width()*s.lesson.GraphBytes)
}
