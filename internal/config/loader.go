package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"pathfinder/internal/stage"
)

// loader evaluates a file's symbols on demand, so their order does not matter.
// A symbol with a mistake has an unknown value, about which nothing more is said.
type loader struct {
	kinds  []stage.Kind
	parser *hclparse.Parser
	dir    string // of the pipeline's file

	symbols  map[string]*symbol // by name, such as var.x, local.x or sft.x
	declared []string           // their names, in the order of the file
	active   []string           // the symbols being evaluated, outermost first

	defaults stage.Resources
	pipeline Pipeline
	diags    hcl.Diagnostics
}

type symbol struct {
	at       hcl.Range
	evaluate func() cty.Value // nil once value is set
	value    cty.Value
}

func (l *loader) load(path string, options Options) {
	body := l.parse(path)
	if body == nil {
		return
	}
	l.dir = filepath.Dir(path)
	schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "variable", LabelNames: []string{"name"}}, {Type: "locals"}, {Type: resourcesName}}}
	for _, k := range l.kinds {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: k.Name, LabelNames: []string{"name"}})
	}
	content, diags := body.Content(schema)
	l.report(diags...)

	given := l.givenValues(options)
	for _, b := range content.Blocks {
		switch b.Type {
		case "variable":
			l.declare("var", b.Labels[0], b.DefRange, func() cty.Value { return l.variable(b, given[b.Labels[0]]) })
		case resourcesName: // it has no name to declare
		case "locals":
			for _, a := range l.attributes(b.Body) {
				l.declare("local", a.Name, a.NameRange, func() cty.Value { return l.evaluate(a.Expr, cty.NilVal) })
			}
		default:
			kind := &l.kinds[slices.IndexFunc(l.kinds, func(k stage.Kind) bool { return k.Name == b.Type })]
			l.declare(b.Type, b.Labels[0], b.DefRange, func() cty.Value { return l.expand(kind, b) })
		}
	}
	l.checkGiven(given)
	l.defaults = l.defaultResources(content.Blocks.OfType(resourcesName))
	for _, name := range l.declared {
		l.resolve(name, l.symbols[name].at)
	}
	if len(l.pipeline) == 0 && !l.diags.HasErrors() {
		l.errorf(nil, "Empty pipeline", "%s declares no stage.", path)
	}
}

// attributes returns a body's attributes in the order of the file.
func (l *loader) attributes(body hcl.Body) []*hcl.Attribute {
	attributes, diags := body.JustAttributes()
	l.report(diags...)
	return slices.SortedFunc(maps.Values(attributes), func(a, b *hcl.Attribute) int {
		return a.Range.Start.Byte - b.Range.Start.Byte
	})
}

func (l *loader) declare(root, label string, at hcl.Range, evaluate func() cty.Value) {
	name := root + "." + label
	if first, ok := l.symbols[name]; ok {
		l.errorf(&at, "Duplicate name", "%s is already declared on line %d.", name, first.at.Start.Line)
		return
	}
	if !hclsyntax.ValidIdentifier(label) {
		l.errorf(&at, "Invalid name", "A name starts with a letter and holds only letters, digits, _ and -.")
	}
	l.symbols[name] = &symbol{at: at, evaluate: evaluate}
	l.declared = append(l.declared, name)
}

// labels lists the names declared under a root, such as "var".
func (l *loader) labels(root string) []string {
	var labels []string
	for _, name := range l.declared {
		if label, ok := strings.CutPrefix(name, root+"."); ok {
			labels = append(labels, label)
		}
	}
	return labels
}

// resolve returns the value of the symbol that is referred to at from.
func (l *loader) resolve(name string, from hcl.Range) cty.Value {
	s, ok := l.symbols[name]
	if !ok {
		l.errorf(&from, "Unknown reference", "This pipeline has no %s.%s", name, suggest(name, l.declared))
		return cty.DynamicVal
	}
	if i := slices.Index(l.active, name); i >= 0 {
		l.errorf(&from, "Cycle", "%s → %s. Remove one of these references.", strings.Join(l.active[i:], " → "), name)
		return cty.DynamicVal
	}
	if s.evaluate != nil {
		l.active = append(l.active, name)
		s.value, s.evaluate = s.evaluate(), nil
		l.active = l.active[:len(l.active)-1]
	}
	return s.value
}

// evaluate returns an expression's value. Outside a for_each, each is cty.NilVal.
func (l *loader) evaluate(expr hcl.Expression, each cty.Value) cty.Value {
	scope, sound := l.scope(expr.Variables(), each)
	if !sound {
		return cty.DynamicVal
	}
	value, diags := expr.Value(scope)
	if l.report(diags...) {
		return cty.DynamicVal
	}
	return value
}

// scope resolves the references of an expression.
func (l *loader) scope(references []hcl.Traversal, each cty.Value) (_ *hcl.EvalContext, sound bool) {
	roots := map[string]map[string]cty.Value{}
	sound = true
	for _, reference := range references {
		root, at := reference.RootName(), reference.SourceRange()
		label, ok := labelOf(reference)
		switch {
		case root == "each" && each != cty.NilVal:
			continue
		case root == "each":
			l.errorf(&at, "No for_each", "Only the settings of a block with for_each can use each.key and each.value.")
			sound = false
		case !ok:
			l.errorf(&at, "Invalid reference", "A reference is like var.name or source.train. Text needs quotes: %q.", root)
			sound = false
		default:
			if roots[root] == nil {
				roots[root] = map[string]cty.Value{}
			}
			roots[root][label] = l.resolve(root+"."+label, at)
		}
	}
	scope := &hcl.EvalContext{Functions: l.functions(), Variables: map[string]cty.Value{}}
	for root, values := range roots {
		scope.Variables[root] = cty.ObjectVal(values)
	}
	if each != cty.NilVal {
		scope.Variables["each"] = each
	}
	return scope, sound
}

func labelOf(reference hcl.Traversal) (string, bool) {
	if len(reference) < 2 {
		return "", false
	}
	step, ok := reference[1].(hcl.TraverseAttr)
	return step.Name, ok
}

// report records each mistake once, though a for_each meets it many times, and
// says whether there was any.
func (l *loader) report(diags ...*hcl.Diagnostic) bool {
	for _, d := range diags {
		if !slices.ContainsFunc(l.diags, func(seen *hcl.Diagnostic) bool { return seen.Error() == d.Error() }) {
			d.Expression, d.EvalContext = nil, nil // the printer cannot show our references and marks
			l.diags = append(l.diags, d)
		}
	}
	return hcl.Diagnostics(diags).HasErrors()
}

func (l *loader) errorf(at *hcl.Range, summary, detail string, args ...any) {
	l.report(&hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(detail, args...), Subject: at})
}

// offer is [suggest], but lists the known names if none is close.
func offer(name string, known []string) string {
	if near := suggest(name, known); near != "" || len(known) == 0 {
		return near
	}
	return " It has " + strings.Join(known, ", ") + "."
}

// suggest returns a sentence that offers the closest known name, if one is close.
func suggest(name string, known []string) string {
	best, least := "", max(3, len(name)/3+1)
	for _, k := range known {
		if d := levenshtein.Distance(name, k, nil); d < least {
			best, least = k, d
		}
	}
	if best == "" {
		return ""
	}
	return " Did you mean " + best + "?"
}
