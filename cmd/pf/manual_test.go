package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"pathfinder/internal/config"
	"pathfinder/internal/model/modeltest"
)

var (
	fenced       = regexp.MustCompile("(?ms)^([^\n]*)\n\n```(\\w*)\n(.*?)^```$")
	link         = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
	address      = regexp.MustCompile(`\b[a-z]+\.\w+`)
)

// snippet is a fenced block, and the line of prose that leads to it.
type snippet struct{ lead, language, text string }

func snippets(page string) (all []snippet) {
	for _, m := range fenced.FindAllStringSubmatch(strings.ReplaceAll(page, "```\n\n```", "```\n.\n\n```"), -1) {
		all = append(all, snippet{m[1], m[2], m[3]})
	}
	return all
}

// manual returns the pages' texts by their paths.
func manual(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../../docs/*.md")
	modeltest.Must(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md", "../../pipelines/sample/README.md") {
		text, err := os.ReadFile(path)
		modeltest.Must(t, err)
		pages[path] = string(text)
		if fences, found := strings.Count(pages[path], "```"), len(snippets(pages[path])); fences != 2*found {
			t.Errorf("%s has %d fences, and %d blocks were found: put a blank line before each", path, fences, found)
		}
	}
	return pages
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for path, page := range pages {
		for _, m := range link.FindAllStringSubmatch(page, -1) {
			target, anchor := path, m[2]
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			headings := heading.FindAllStringSubmatch(fenced.ReplaceAllString(pages[target], "$1"), -1)
			if !exists(target) || anchor != "" && !slices.ContainsFunc(headings, func(h []string) bool {
				return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: [%s leads nowhere", path, m[0])
			}
		}
		if name, ok := strings.CutPrefix(path, "../../docs/"); ok && !strings.Contains(pages["../../README.md"], "(docs/"+name+")") {
			t.Errorf("the README does not list %s", name)
		}
	}
}

func TestTheManualsExamplesAreValid(t *testing.T) {
	checked := 0
	for path, page := range manual(t) {
		for _, s := range snippets(page) {
			switch s.language {
			case "hcl":
				checked++
				file := filepath.Join(t.TempDir(), "example.hcl")
				modeltest.Must(t, os.WriteFile(file, completed(t, s.text), 0o666))
				if _, err := config.Load(file, shippedKinds, config.Options{}); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			case "sh", "console":
				for _, args := range pfCommands(s.text) {
					if _, err := parse(args); err != nil {
						t.Errorf("%s: pf %s: %v", path, args, err)
					}
				}
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d HCL examples were found", checked)
	}
}

// completed adds to an example the blocks of full.hcl that it leans on.
func completed(t *testing.T, example string) []byte {
	text, err := os.ReadFile("../../pipelines/full.hcl")
	modeltest.Must(t, err)
	full, _ := hclwrite.ParseConfig(text, "full.hcl", hcl.InitialPos)
	own, diags := hclwrite.ParseConfig([]byte(example), "the example", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatalf("%v in\n%s", diags, example)
	}
	nameOf := func(b *hclwrite.Block) string {
		return strings.Join(append([]string{strings.Replace(b.Type(), "variable", "var", 1)}, b.Labels()...), ".")
	}
	wanted := address.FindAllString(example, -1)
	if !strings.Contains(example, `llm "`) {
		wanted = append(wanted, "llm.teacher")
	}
	for _, b := range slices.Backward(full.Body().Blocks()) { // each refers only to those before it
		declared := slices.ContainsFunc(own.Body().Blocks(), func(o *hclwrite.Block) bool { return nameOf(o) == nameOf(b) })
		if b.Type() == "locals" || !declared && slices.Contains(wanted, nameOf(b)) {
			own.Body().AppendBlock(b)
			wanted = append(wanted, address.FindAllString(string(b.BuildTokens(nil).Bytes()), -1)...)
		}
	}
	return own.Bytes()
}
