package config

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"pathfinder/internal/stage"
)

// expand returns a reference to a block, or with for_each an object of them.
func (l *loader) expand(kind *stage.Kind, source *hcl.Block) cty.Value {
	names := namesOf(stage.SettingsOf(reflect.TypeOf(kind.New()).Elem()))
	if kind.IsHeavy() {
		names = append(names, resourcesName)
	}
	content, diags := source.Body.Content(schemaOf(append(names, "for_each")))
	for _, d := range diags {
		if !strings.HasSuffix(d.Detail, "?") { // HCL has found nothing to suggest
			d.Detail += " " + kind.Name + " takes " + strings.Join(names, ", ") + "."
		}
	}
	l.report(diags...)

	instance := func(key string, each cty.Value) cty.Value {
		kind := l.kindOf(kind, content.Attributes, each)
		b := &Block{Kind: kind, Label: source.Labels[0], EachKey: key, Value: kind.New()}
		d := &decoder{loader: l, block: b}
		d.decodeBlock(source, content.Attributes, each)
		l.pipeline = append(l.pipeline, b)
		return cty.CapsuleVal(referenceType, b)
	}
	forEach := content.Attributes["for_each"]
	if forEach == nil {
		return instance("", cty.NilVal)
	}
	values, ok := l.eachValues(forEach.Expr)
	if !ok { // the settings may have mistakes of their own
		instance("", cty.ObjectVal(map[string]cty.Value{"key": cty.DynamicVal, "value": cty.DynamicVal}))
		return cty.DynamicVal
	}
	instances := map[string]cty.Value{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		instances[key] = instance(key, cty.ObjectVal(map[string]cty.Value{"key": cty.StringVal(key), "value": values[key]}))
	}
	return cty.ObjectVal(instances)
}

func namesOf(settings []stage.Setting) (names []string) {
	for _, s := range settings {
		names = append(names, s.Name)
	}
	return names
}

func schemaOf(attributes []string) *hcl.BodySchema {
	var schema hcl.BodySchema
	for _, name := range attributes {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	return &schema
}

// kindOf lets a block's kind follow its settings: see [stage.Kind.Served].
func (l *loader) kindOf(kind *stage.Kind, attributes hcl.Attributes, each cty.Value) *stage.Kind {
	if a := attributes[kind.ServedBy]; a != nil {
		if b := referent(l.evaluate(a.Expr, each)); b != nil && b.Kind.Role == stage.Serves {
			return kind.Served
		}
	}
	return kind
}

// eachValues evaluates a for_each: a map, or a set or list whose items are keys.
func (l *loader) eachValues(expr hcl.Expression) (map[string]cty.Value, bool) {
	all := l.evaluate(expr, cty.NilVal)
	if !all.IsKnown() {
		return nil, false
	}
	invalid := func(detail string, args ...any) (map[string]cty.Value, bool) {
		l.errorf(expr.Range().Ptr(), "Invalid for_each", detail, args...)
		return nil, false
	}
	values, isMap := entries(all)
	if !isMap {
		list, isList := items(all)
		if !isList {
			return invalid("for_each takes a map, or a set of strings, and this is %s.", describe(all))
		}
		values = map[string]cty.Value{}
		for _, item := range list {
			if !item.IsKnown() {
				return nil, false
			}
			key, err := convert.Convert(plain(item), cty.String)
			if err != nil || key.IsNull() {
				return invalid("%s cannot be a key. Use a map, such as { name = value }.", describe(item))
			}
			if _, seen := values[key.AsString()]; seen {
				return invalid("The key %q comes twice.", key.AsString())
			}
			values[key.AsString()] = item
		}
	}
	if _, ok := values[""]; ok {
		return invalid("A key cannot be empty.")
	}
	return values, true
}

func (d *decoder) decodeBlock(source *hcl.Block, attributes hcl.Attributes, each cty.Value) {
	target := reflect.ValueOf(d.block.Value).Elem()
	for _, s := range stage.SettingsOf(target.Type()) {
		at := place{name: s.Name, tag: s.Field.Tag, subject: source.DefRange}
		value := cty.NilVal
		if a := attributes[s.Name]; a != nil && s.Field.Type == conditionType {
			target.FieldByIndex(s.Field.Index).Set(reflect.ValueOf(d.condition(at.within(a.Expr), each)))
		} else if a != nil {
			value, at = d.evaluate(a.Expr, each), at.within(a.Expr)
		}
		d.setting(s, target, value, at)
	}
	if d.block.Kind.MakesRows() && !d.inputsUnknown {
		d.block.Schema = d.columns.With(d.block.Adds())
	}
	if piper, ok := d.block.Value.(stage.Piper); ok && !d.block.Open {
		_, d.block.Open = piper.Columns()
	}
	if d.block.Kind.IsHeavy() {
		d.resources(attributes[resourcesName], each)
	}
	if checker, ok := d.block.Value.(stage.Checker); ok && !d.incomplete {
		d.check(checker.Check(), source, attributes)
	}
}

// check reports what a block's Check returned, at the settings that it names.
func (d *decoder) check(err error, source *hcl.Block, attributes hcl.Attributes) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			d.check(err, source, attributes)
		}
		return
	}
	if err == nil {
		return
	}
	summary, detail, at := "Invalid block", err.Error(), source.DefRange
	if invalid, ok := errors.AsType[*stage.SettingError](err); ok {
		summary, detail = "Invalid "+invalid.Setting, invalid.Problem
		if a := attributes[invalid.Setting]; a != nil {
			at = a.Expr.Range()
		}
	}
	d.errorf(&at, summary, "%s", detail)
}
