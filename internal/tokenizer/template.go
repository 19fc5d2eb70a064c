package tokenizer

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ardanlabs/jinja"
	"github.com/sourcegraph/conc/panics"
)

// template is Jinja whose mistakes are errors.
type template struct{ compiled *jinja.Template }

// The library limits no recursion, and Go cannot recover from a stack that overflows.
// So each macro is made to begin by counting its call.
const (
	callCounter   = "pf_count_call"
	maxMacroCalls = 10_000
)

// macroTag keeps the tag's end apart, since that says what becomes of the space after it.
var macroTag = regexp.MustCompile(`(?s)(\{%[-+]?\s*macro\s.*?\)\s*)([-+]?%\})`)

func compileTemplate(source string) (template, error) {
	// Python's Jinja reads every line end as "\n", and drops the last.
	source = strings.TrimSuffix(strings.ReplaceAll(source, "\r\n", "\n"), "\n")
	source = macroTag.ReplaceAllString(source, "${1}%}{% set pf_counted = "+callCounter+"() ${2}")
	compiled, err := inTemplate(func() (*jinja.Template, error) { return jinja.Compile(source) })
	return template{compiled}, err
}

func (t template) render(variables map[string]any) (string, error) {
	calls := 0
	values := map[string]jinja.Value{
		callCounter: jinja.NewCallable(callCounter, func([]jinja.Value, map[string]jinja.Value) (jinja.Value, error) {
			if calls++; calls > maxMacroCalls { // an error would be wrapped again by each caller
				panic(fmt.Sprintf("its macros are called more than the limit of %d times", maxMacroCalls))
			}
			return jinja.None(), nil
		}),
	}
	for name, value := range variables {
		values[name] = jinja.FromGoValue(value)
	}
	return inTemplate(func() (string, error) { return t.compiled.RenderValues(values) })
}

// inTemplate is for Jinja, which panics on some mistakes in a template.
func inTemplate[T any](work func() (T, error)) (result T, err error) {
	if crash := panics.Try(func() { result, err = work() }); crash != nil {
		err = fmt.Errorf("%v", crash.Value)
	}
	if err != nil {
		err = fmt.Errorf("chat template: %w", err)
	}
	return result, err
}
