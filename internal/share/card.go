package share

import (
	"bytes"
	"cmp"
	_ "embed"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/dustin/go-humanize"

	"pathfinder/internal/dataset"
	"pathfinder/internal/escape"
	"pathfinder/reasoning"
)

const (
	cardFile   = "README.md"
	typesShown = 10 // as in the paper's Figure 10
)

//go:embed card.md
var cardTemplate string

// cardData is what the template reads. All of it comes from the public manifest
// or the pushed rows.
type cardData struct {
	*dataset.Manifest
	IsModel, HasReplies bool
	BaseModel           string // a Hub id, if there is one
	Kinds               map[string]int
	Images              int
	Sources             []origin
	Nodes, Edges        []reasoning.TypeCount
	Prompts             []prompt
}

type prompt struct{ Stage, Part, Text string }

func card(m *dataset.Manifest, c *census) ([]byte, error) {
	nodes, edges := c.types.Nodes(), c.types.Edges()
	data := cardData{
		Manifest: m, IsModel: len(m.Shards) == 0, HasReplies: len(ReplyFiles(m)) > 0,
		Kinds: c.kinds, Images: c.images, Sources: c.sources(),
		Nodes: nodes[:min(len(nodes), typesShown)], Edges: edges[:min(len(edges), typesShown)],
	}
	for _, step := range m.History {
		if id, _, _ := strings.Cut(step.Key["model.model"], "@"); data.IsModel && hubID.MatchString(id) {
			data.BaseModel = id
		}
		if data.IsModel && step.Key["kind"] == "source" {
			name := cmp.Or(step.Key["setting.name"], step.Key["fact.repo"], step.Address)
			data.Sources = append(data.Sources, origin{name, step.Key["setting.license"], step.Rows})
		}
		data.addPrompts(step)
	}
	parsed := template.Must(template.New("card").Funcs(template.FuncMap{
		"text": escape.Markdown, "fenced": fenced, "asked": asked, "count": func(n int) string { return humanize.Comma(int64(n)) },
	}).Parse(cardTemplate))
	var out bytes.Buffer
	err := parsed.Execute(&out, data)
	return out.Bytes(), err
}

func (d *cardData) addPrompts(step dataset.Step) {
	for _, name := range slices.Sorted(maps.Keys(step.Key)) {
		_, part, _ := strings.Cut(name, ".")
		p := prompt{step.Key["kind"], part, step.Key[name]}
		isPrompt := part == "prompt" && p.Text != "{{.Default}}" || strings.HasPrefix(part, "instructions")
		if isPrompt && !slices.Contains(d.Prompts, p) {
			d.Prompts = append(d.Prompts, p)
		}
	}
}

// asked names the teacher, judge or model of a step.
func asked(step dataset.Step) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(step.Key)) {
		value := step.Key[name]
		if strings.HasSuffix(name, ".setting.model") || name == "model.model" && !hashPattern.MatchString(value) {
			names = append(names, value)
		}
	}
	return strings.Join(names, ", ")
}

var backticks = regexp.MustCompile("`+")

func fenced(s string) string {
	fence := "```"
	for _, run := range backticks.FindAllString(s, -1) {
		fence = max(fence, run+"`")
	}
	return fence + "text\n" + strings.TrimSpace(s) + "\n" + fence
}
