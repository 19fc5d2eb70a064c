package config

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

var conditionType = reflect.TypeFor[*stage.Condition]()

// condition reads an expression over a row. A variable cannot hold one, so a
// string that holds one will do too.
func (d *decoder) condition(at place, each cty.Value) *stage.Condition {
	c := &condition{roots: strings.Split(at.tag.Get("over"), ","), text: d.parser.Sources()[at.subject.Filename]}
	if c.expr, _ = at.expr.(hclsyntax.Expression); c.expr == nil || !slices.ContainsFunc(c.expr.Variables(), c.isOfRow) {
		if !d.parseCondition(c, plain(d.evaluate(at.expr, each)), at) {
			return nil
		}
	}
	var sound bool
	if c.scope, sound = d.scope(slices.DeleteFunc(c.expr.Variables(), c.isOfRow), each); !sound {
		d.incomplete = true
		return nil
	}
	delete(c.scope.Functions, "file") // what it reads would not be in the key; a local can hold that
	loosen(c.expr, c.scope)
	for root, v := range c.scope.Variables {
		if c.scope.Variables[root] = plain(v); !v.IsWhollyKnown() {
			d.incomplete = true
			return nil
		}
	}
	if !c.findFields() {
		d.invalid(at, "Invalid condition", `%s names each column that it reads, as in %s.age or %[2]s["body part"].`, at.name, c.roots[0])
		return nil
	}
	unknown := slices.Repeat([]cty.Value{cty.DynamicVal}, len(c.fields))
	if _, err := c.evaluate(unknown); err != nil {
		d.invalid(at, "Invalid condition", "%s.", err)
		return nil
	}
	return &stage.Condition{Meaning: c.meaning(), Fields: c.fields, Holds: c.holds}
}

// parseCondition reports whether v is a condition at all: null and "" are none.
func (d *decoder) parseCondition(c *condition, v cty.Value, at place) bool {
	if !v.IsKnown() {
		d.incomplete = true
		return false
	}
	text, err := convert.Convert(v, cty.String)
	if err != nil {
		d.wrongType(at, "a condition, such as "+c.roots[0]+".age > 17", v)
		return false
	}
	if text.IsNull() || text.AsString() == "" {
		return false
	}
	var diags hcl.Diagnostics
	c.text = []byte(text.AsString())
	if c.expr, diags = hclsyntax.ParseExpression(c.text, at.name, hcl.InitialPos); diags.HasErrors() {
		d.invalid(at, "Invalid condition", "%s cannot be read: %s", describe(text), diags[0].Detail)
	}
	return !diags.HasErrors()
}

type condition struct {
	expr   hclsyntax.Expression
	text   []byte // that its ranges refer to
	roots  []string
	scope  *hcl.EvalContext // all but the row
	fields []stage.Field
}

func (c *condition) isOfRow(reference hcl.Traversal) bool {
	return slices.Contains(c.roots, reference.RootName())
}

// findFields reports false if the expression takes a row whole, or by a key that
// depends on the row.
func (c *condition) findFields() bool {
	keys := map[hcl.Range]cty.Value{} // of row[var.column], by the place of "row"
	_ = hclsyntax.VisitAll(c.expr, func(n hclsyntax.Node) hcl.Diagnostics {
		if index, ok := n.(*hclsyntax.IndexExpr); ok {
			keys[index.Collection.Range()], _ = index.Key.Value(c.scope) // unknown if it fails
		}
		return nil
	})
	for _, reference := range c.expr.Variables() {
		if !c.isOfRow(reference) {
			continue
		}
		key, keyed := keys[reference.SourceRange()]
		if name, ok := labelOf(reference); ok {
			key = cty.StringVal(name)
		} else if len(reference) > 1 {
			key = reference[1].(hcl.TraverseIndex).Key
		} else if !keyed {
			return false
		}
		key, err := convert.Convert(key, cty.String)
		if err != nil || !key.IsKnown() || key.IsNull() {
			return false
		}
		if f := (stage.Field{Of: reference.RootName(), Name: key.AsString()}); !slices.Contains(c.fields, f) {
			c.fields = append(c.fields, f)
		}
	}
	return true
}

func (c *condition) holds(values []any) (bool, error) {
	converted := make([]cty.Value, len(values))
	for i, v := range values {
		converted[i] = rowValue(v)
	}
	result, err := c.evaluate(converted)
	if err != nil && slices.Contains(values, nil) { // as in SQL, row.age > 17 is not true of a row with no age
		return false, nil
	}
	return err == nil && result.RawEquals(cty.True), err
}

func (c *condition) evaluate(values []cty.Value) (cty.Value, error) {
	scope := c.scope.NewChild()
	scope.Variables = map[string]cty.Value{}
	for _, root := range c.roots {
		fields := map[string]cty.Value{}
		for i, f := range c.fields {
			if f.Of == root {
				fields[f.Name] = values[i]
			}
		}
		scope.Variables[root] = cty.ObjectVal(fields)
	}
	result, diags := c.expr.Value(scope)
	if diags.HasErrors() {
		return result, errors.New(strings.TrimSuffix(diags[0].Detail, "."))
	}
	truth, err := asBool(result)
	if err != nil {
		return result, errors.New("it is neither true nor false")
	}
	return truth, nil
}

// meaning hashes the expression's tokens, less its comments and spacing. As a hash,
// it takes no patient's name into a manifest.
func (c *condition) meaning() string {
	values := map[int]hcl.Traversal{} // by where they start
	for _, reference := range slices.DeleteFunc(c.expr.Variables(), c.isOfRow) {
		values[reference.SourceRange().Start.Byte] = reference
	}
	var text []byte
	at := c.expr.Range().Start.Byte
	for _, start := range slices.Sorted(maps.Keys(values)) {
		if v, diags := values[start].TraverseAbs(c.scope); !diags.HasErrors() && !holdsBlock(v) {
			text = append(append(text, c.text[at:start]...), hclwrite.TokensForValue(v).Bytes()...)
			at = values[start].SourceRange().End.Byte
		}
	}
	tokens, _ := hclsyntax.LexExpression(append(text, c.text[at:c.expr.Range().End.Byte]...), "", hcl.InitialPos)
	var words []string
	for _, t := range tokens {
		if t.Type != hclsyntax.TokenComment && t.Type != hclsyntax.TokenNewline {
			words = append(words, string(t.Bytes))
		}
	}
	return dataset.Hash(words).String()
}

func holdsBlock(v cty.Value) bool {
	return slices.ContainsFunc(leaves(v), func(leaf cty.Value) bool { return leaf.Type() == referenceType })
}
