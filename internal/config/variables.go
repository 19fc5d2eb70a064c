package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// given is a value for a variable from outside the pipeline's file.
type given struct {
	attribute *hcl.Attribute // in a var file, or nil for
	text      string         // the text after = in --var
	dir       string         // what a path in it is relative to
}

func (g *given) subject() *hcl.Range {
	if g.attribute == nil {
		return nil
	}
	return &g.attribute.Range
}

func (l *loader) givenValues(options Options) map[string]*given {
	values := map[string]*given{}
	for _, path := range options.VarFiles {
		if body := l.parse(path); body != nil {
			for _, a := range l.attributes(body) {
				values[a.Name] = &given{attribute: a, dir: filepath.Dir(path)}
			}
		}
	}
	for _, flag := range options.Vars {
		if name, text, ok := strings.Cut(flag, "="); ok {
			values[name] = &given{text: text, dir: "."}
		} else {
			l.errorf(nil, "Invalid --var", "%q is not of the form name=value.", flag)
		}
	}
	return values
}

func (l *loader) checkGiven(values map[string]*given) {
	known := l.labels("var")
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, name) {
			l.errorf(values[name].subject(), "Unknown variable", "This pipeline has no variable %q.%s", name, offer(name, known))
		}
	}
}

var variableSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "default"}, {Name: "type"}, {Name: "description"}}}

// variable returns the value of a variable block; g is nil if none was given.
func (l *loader) variable(b *hcl.Block, g *given) cty.Value {
	name := b.Labels[0]
	content, diags := b.Body.Content(variableSchema)
	l.report(diags...)

	want, value, at := cty.DynamicPseudoType, cty.DynamicVal, &b.DefRange
	if a := content.Attributes["type"]; a != nil {
		want, diags = typeexpr.TypeConstraint(a.Expr)
		l.report(diags...)
	}
	if a := content.Attributes["default"]; a != nil {
		value, at = l.evaluate(a.Expr, cty.NilVal), &a.Range
	} else if g == nil {
		l.errorf(at, "Missing variable", "Variable %q has no default. Give it with --var %s=VALUE.", name, name)
	}
	if g != nil {
		like := want
		if like == cty.DynamicPseudoType {
			like = value.Type()
		}
		if g.attribute == nil && like.IsPrimitiveType() {
			want = like // text on a command line has no type of its own
		}
		value, at = l.givenValue(name, g, like), g.subject()
	}
	value, err := convert.Convert(value, want)
	if err != nil {
		l.errorf(at, "Invalid variable", "The value of variable %q is wrong: %v.", name, err)
		return cty.DynamicVal
	}
	if g != nil {
		value = markOrigin(value, g.dir)
	}
	return value
}

// givenValue takes the text of a --var as it is, unless the variable is a list
// or an object: then it is HCL.
func (l *loader) givenValue(name string, g *given, like cty.Type) cty.Value {
	if g.attribute != nil {
		value, diags := g.attribute.Expr.Value(nil)
		if l.report(diags...) {
			return cty.DynamicVal
		}
		return value
	}
	if like.IsPrimitiveType() || like == cty.DynamicPseudoType {
		return cty.StringVal(g.text)
	}
	expr, diags := hclsyntax.ParseExpression([]byte(g.text), name, hcl.InitialPos)
	value := cty.DynamicVal
	if !diags.HasErrors() {
		value, diags = expr.Value(nil)
	}
	if diags.HasErrors() {
		l.errorf(nil, "Invalid --var", `Variable %q takes HCL, such as ["a", "b"] or { a = 1 }, and not %s.`, name, g.text)
		return cty.DynamicVal
	}
	return value
}

// origin marks a string that was given from outside the pipeline's file. Marks
// follow a value through locals, templates and functions.
type origin struct{ text, dir string }

func markOrigin(value cty.Value, dir string) cty.Value {
	marked, _ := cty.Transform(value, func(_ cty.Path, v cty.Value) (cty.Value, error) { // fails only if this does
		if v.Type() == cty.String && v.IsKnown() && !v.IsNull() && v.AsString() != "" {
			return v.Mark(origin{v.AsString(), dir}), nil
		}
		return v, nil
	})
	return marked
}

// locate makes a path absolute. It is relative to wherever its start was written:
// "${var.dir}/a.csv" follows the variable, and "data/${var.name}" the pipeline.
func (l *loader) locate(path string, marks cty.ValueMarks) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok { // no shell expands it in a file, and zsh not in --var
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	best := origin{dir: l.dir}
	for mark := range marks {
		if o := mark.(origin); strings.HasPrefix(path, o.text) && len(o.text) > len(best.text) {
			best = o
		}
	}
	path = filepath.Join(best.dir, path)
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
