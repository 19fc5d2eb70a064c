package main

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pathfinder/internal/config"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/stage"
)

var (
	rewrite      = flag.Bool("rewrite", false, "write docs/reference.md anew")
	shippedKinds = slices.Clone(kinds) // before TestMain adds its stand-ins
)

func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/reference.md"
	r := &reference{t: t}
	r.write()
	if *rewrite {
		modeltest.Must(t, os.WriteFile(path, []byte(r.String()), 0o666))
	}
	page, err := os.ReadFile(path)
	modeltest.Must(t, err)
	if difference := diff.Diff(path, page, "the code", []byte(r.String())); difference != nil {
		t.Errorf("run make reference:\n%s", difference)
	}
}

// reference writes the page, and fails the test for whatever has no description.
type reference struct {
	strings.Builder
	t *testing.T
}

const referenceStart = `<!-- Written by "make reference" from the doc tags of settings and the help of commands. Edit those. -->

# Reference

[Pipelines](pipelines.md) explains the language, and what the types below take.

- Blocks: %s
- [Functions](#functions)
- Commands: %s

## Blocks

Every block with a name, but ` + "`variable`, also takes [`for_each`](pipelines.md#variables-locals-and-for_each)." + `

### variable

A value that the command line can set, read as ` + "`var.NAME`" + `.

| setting | type | default | meaning |
| --- | --- | --- | --- |
| ` + "`default`" + ` | any | | Its value unless one is given. With no default, one must be. |
| ` + "`type`" + ` | type | | A constraint, such as ` + "`number` or `map(string)`" + `. |
| ` + "`description`" + ` | string | | A note for the reader. |

### locals

Names for expressions, read as ` + "`local.NAME`" + `. It has no name itself.
`

func (r *reference) write() {
	commands := slices.DeleteFunc(rootCommand().Commands(), func(c *cobra.Command) bool { return c.Hidden })
	blockLinks, commandLinks := []string{"[variable](#variable)", "[locals](#locals)"}, []string{}
	for _, k := range shippedKinds {
		blockLinks = append(blockLinks, fmt.Sprintf("[%s](#%[1]s)", k.Name))
	}
	for _, c := range commands {
		commandLinks = append(commandLinks, fmt.Sprintf("[%s](#pf-%[1]s)", c.Name()))
	}
	fmt.Fprintf(r, referenceStart, strings.Join(append(blockLinks, "[slurm](#slurm)"), ", "), strings.Join(commandLinks, ", "))
	for _, k := range shippedKinds {
		r.kind(k)
	}
	r.WriteString("\n### slurm\n\nThe defaults for jobs on a [cluster](clusters.md). It has no name.\n")
	r.table("setting", "type", "default", "meaning")
	r.settings("", reflect.ValueOf(stage.NewResources()))

	r.WriteString("\n## Functions\n")
	r.table("function", "gives")
	for _, f := range config.Functions() {
		r.row(code(f.Call), r.prose(f.Call, f.Doc))
	}
	r.WriteString("\n## Commands\n\nResults go to standard output, and progress to standard error. The exit status is 0 when done, 1 on failure, and 2 for\n" +
		"bad usage or a bad pipeline. A flag marked … may be repeated.\n")
	for _, c := range commands {
		r.command(c)
	}
}

func (r *reference) kind(k stage.Kind) {
	fmt.Fprintf(r, "\n### %s\n\n%s\n", k.Name, r.prose(k.Name, k.Doc))
	if len(k.Adds) > 0 {
		var columns []string
		for _, column := range k.Adds {
			columns = append(columns, code(column.Name))
		}
		fmt.Fprintf(r, "It writes the columns %s.\n", strings.Join(columns, ", "))
	}
	r.table("setting", "type", "default", "meaning")
	block := reflect.ValueOf(k.New()).Elem()
	r.settings("", block)
	if k.Role == stage.Batches || k.Role == stage.Trains {
		r.row("`slurm`", "object", "", "Changes some of the [`slurm`](#slurm) block's settings for this stage.")
	}
	if k.Served == nil {
		return
	}
	for _, s := range stage.SettingsOf(reflect.TypeOf(k.Served.New()).Elem()) {
		if !slices.ContainsFunc(stage.SettingsOf(block.Type()), func(own stage.Setting) bool { return own.Name == s.Name }) {
			r.t.Errorf("the table of %s lacks %s, which it takes when served", k.Name, s.Name)
		}
	}
}

// settings writes a row for each of a struct's settings, and for those of each object among them.
func (r *reference) settings(prefix string, parent reflect.Value) {
	all := stage.SettingsOf(parent.Type())
	slices.SortStableFunc(all, func(a, b stage.Setting) int {
		return strings.Compare(strconv.FormatBool(b.Required), strconv.FormatBool(a.Required))
	})
	for _, s := range all {
		name, value := prefix+s.Name, parent.FieldByIndex(s.Field.Index)
		kind := typeName(value.Type(), s.Field.Tag)
		r.row(code(name), kind, defaultOf(s, value, kind), r.prose(name, s.Field.Tag.Get("doc")))
		if kind != "object" {
			continue
		}
		if value.Kind() == reflect.Pointer && value.IsNil() {
			value = reflect.New(value.Type().Elem())
			if defaulter, ok := reflect.TypeAssert[stage.Defaulter](value); ok {
				defaulter.SetDefaults()
			}
		}
		r.settings(name+".", reflect.Indirect(value))
	}
}

var typeNames = map[reflect.Type]string{
	reflect.TypeFor[stage.Input](): "stages", reflect.TypeFor[stage.Path](): "path",
	reflect.TypeFor[stage.Model](): "model", reflect.TypeFor[stage.Condition](): "condition",
}

func typeName(t reflect.Type, tag reflect.StructTag) string {
	if name, ok := typeNames[t]; ok {
		return name
	}
	if i := slices.IndexFunc(shippedKinds, func(k stage.Kind) bool { return reflect.TypeOf(k.New()) == t }); i >= 0 {
		return code(shippedKinds[i].Name) + " block"
	}
	switch t.Kind() {
	case reflect.Pointer:
		return typeName(t.Elem(), tag)
	case reflect.Slice:
		return "list of " + typeName(t.Elem(), tag)
	case reflect.Map:
		return "map of " + typeName(t.Elem(), tag)
	case reflect.Struct:
		return "object"
	case reflect.String, reflect.Bool:
		if enum, ok := tag.Lookup("enum"); ok {
			return code(strings.ReplaceAll(enum, ",", "`, `"))
		}
		return t.Kind().String()
	case reflect.Float32, reflect.Float64:
		return "number" + bounds(tag)
	default:
		return "integer" + bounds(tag)
	}
}

func bounds(tag reflect.StructTag) (text string) {
	for _, bound := range [][2]string{{"min", "≥"}, {"above", ">"}, {"max", "≤"}, {"below", "<"}} {
		if limit, ok := tag.Lookup(bound[0]); ok {
			text += fmt.Sprintf(", %s %s", bound[1], limit)
		}
	}
	return strings.TrimPrefix(text, ",")
}

func defaultOf(s stage.Setting, value reflect.Value, kind string) string {
	_, zeroIsUnset := s.Field.Tag.Lookup("above")
	switch {
	case s.Required && !strings.Contains(s.Field.Tag.Get("doc"), "By default"):
		return "required"
	case kind == "object" && value.Kind() == reflect.Pointer && value.IsNil():
		return "`null`"
	case kind == "object":
		return "as below"
	case value.CanInt() || value.Kind() == reflect.Bool || value.CanFloat() && (!zeroIsUnset || !value.IsZero()):
		return code(fmt.Sprint(value))
	case value.IsZero() || kind == "model": // its description names it
		return ""
	}
	return code(fmt.Sprintf("%q", value))
}

func (r *reference) command(c *cobra.Command) {
	about := c.Long
	if about == "" {
		about = c.Short + "."
	}
	fmt.Fprintf(r, "\n### pf %s\n\n`pf %s`: %s\n\n```sh\n%s\n```\n", c.Name(), c.Use, r.prose(c.Name(), about), strings.ReplaceAll(c.Example[2:], "\n  ", "\n"))
	if !c.HasFlags() {
		return
	}
	r.table("flag", "default", "meaning")
	c.Flags().VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		name, preset := code(strings.TrimSpace("--"+f.Name+" "+value)), ""
		if f.Shorthand != "" {
			name = code("-"+f.Shorthand) + ", " + name
		}
		if _, many := f.Value.(pflag.SliceValue); many {
			name += " …"
		}
		if !slices.Contains([]string{"", "[]", "0", "false"}, f.DefValue) {
			preset = code(f.DefValue)
		}
		r.row(name, preset, r.prose(f.Name, usage))
	})
}

func (r *reference) table(headings ...string) {
	r.WriteString("\n")
	r.row(headings...)
	r.row(slices.Repeat([]string{"---"}, len(headings))...)
}

func (r *reference) row(cells ...string) {
	for _, cell := range cells {
		r.WriteString(strings.TrimSuffix("| "+strings.ReplaceAll(cell, "|", `\|`), " ") + " ")
	}
	r.WriteString("|\n")
}

// literal matches what a tag cannot put between backquotes itself.
var literal = regexp.MustCompile(`\b\w+://[\w./-]*\w|\{\{.*?\}\}|\*\.\w+|--[\w=:-]*\w|\b\w+_\w+`)

func (r *reference) prose(of, text string) string {
	if text == "" {
		r.t.Errorf("%s has no description", of)
	}
	return literal.ReplaceAllStringFunc(text, code)
}

func code(text string) string { return "`" + text + "`" }
