package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"pathfinder/internal/stage"
)

var (
	inputType = reflect.TypeFor[stage.Input]()
	modelType = reflect.TypeFor[stage.Model]()
	pathType  = reflect.TypeFor[stage.Path]()
)

// input takes a reference to a stage, or any nesting of lists and maps of them.
func (d *decoder) input(dst *stage.Input, v cty.Value, at place) {
	for _, leaf := range leaves(v) {
		if !leaf.IsKnown() || !d.addInput(leaf, at) {
			d.inputsUnknown, d.incomplete = true, true
			continue
		}
		*dst = append(*dst, referent(leaf).Address())
	}
	if len(*dst) == 0 && !d.inputsUnknown {
		d.inputsUnknown = true
		d.invalid(at, "No input", "%s names no stage.", at.name)
	}
}

func leaves(v cty.Value) []cty.Value {
	if !v.IsKnown() {
		return []cty.Value{v}
	}
	children, ok := items(v)
	if values, isMap := entries(v); isMap {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			children = append(children, values[key])
		}
	} else if !ok {
		return []cty.Value{v}
	}
	var all []cty.Value
	for _, child := range children {
		all = append(all, leaves(child)...)
	}
	return all
}

// addInput reports whether the columns that v brings are known.
func (d *decoder) addInput(v cty.Value, at place) bool {
	from := referent(v)
	if from == nil || !from.Kind.MakesRows() {
		d.invalid(at, "Wrong kind of input", "%s takes a stage that makes rows, such as source.NAME, not %s.", at.name, describe(v))
		return false
	}
	if slices.Contains(d.block.Inputs, from) {
		d.invalid(at, "Repeated input", "%s names %s twice.", at.name, from.Address())
	}
	if from.Schema == nil {
		return false
	}
	missing := slices.DeleteFunc(slices.Clone(d.block.Kind.Needs), func(c string) bool { return from.mayHave(c) })
	if len(missing) > 0 && !from.Open {
		d.invalid(at, "Wrong kind of input", "%s reads %s, which %s does not have.%s",
			d.block.Kind.Name, strings.Join(missing, " and "), from.Address(), d.whoAdds(missing[len(missing)-1]))
		return false
	}
	d.block.Inputs = append(d.block.Inputs, from)
	d.columns, d.block.Open = d.columns.With(from.Schema), d.block.Open || from.Open
	return true
}

// mayHave also counts the columns that a source's data may bring.
func (b *Block) mayHave(column string) bool {
	if b.Schema.Index(column) >= 0 {
		return true
	}
	if carrier, ok := b.Value.(stage.Carrier); ok {
		return b.Kind.MayAdd.Index(column) >= 0 && carrier.MayCarry(column)
	}
	return slices.ContainsFunc(b.Inputs, func(input *Block) bool { return input.mayHave(column) })
}

// whoAdds returns a sentence that names the kind of stage that a column comes from.
func (l *loader) whoAdds(column string) string {
	for _, k := range l.kinds {
		if k.Adds.Index(column) >= 0 && !slices.Contains(k.Needs, column) {
			return " Give it rows that have been through " + k.Name + "."
		}
	}
	return ""
}

// model takes a stage that makes a model, a folder or a Hub id. As in
// transformers, a folder that exists wins over the Hub.
func (d *decoder) model(dst *stage.Model, v cty.Value, at place) {
	from := referent(v)
	switch {
	case from != nil && from.Kind.Role == stage.Trains:
		*dst = stage.Model{Stage: from.Address()}
	case v.Type() != cty.String || plain(v).AsString() == "":
		d.invalid(at, "Wrong kind of model", "%s takes a Hub id, a folder or a stage that trains a model, not %s.", at.name, describe(v))
		return
	default:
		name := plain(v).AsString()
		*dst = stage.NamedModel(name, d.locate(name, v.Marks()))
	}
	d.block.Models = append(d.block.Models, Model{Setting: at.name, Value: dst, From: from})
}

// serviceKind returns the kind of service whose blocks have type t, or nil.
func (l *loader) serviceKind(t reflect.Type) *stage.Kind {
	for i, k := range l.kinds {
		if k.Role == stage.Serves && reflect.TypeOf(k.New()) == t {
			return &l.kinds[i]
		}
	}
	return nil
}

func (d *decoder) service(kind *stage.Kind, dst reflect.Value, v cty.Value, at place) {
	b := referent(v)
	if b == nil || b.Kind != kind {
		d.invalid(at, "Wrong kind of reference", "%s takes a reference such as %s.NAME, not %s.", at.name, kind.Name, describe(v))
		return
	}
	dst.Set(reflect.ValueOf(b.Value))
	d.block.Services = append(d.block.Services, Service{Setting: at.name, Block: b})
}

// onlyService fills in a reference that was left out, if there is no choice.
func (d *decoder) onlyService(kind *stage.Kind, dst reflect.Value, at place) {
	var candidates []cty.Value
	for _, label := range d.labels(kind.Name) {
		candidates = append(candidates, leaves(d.resolve(kind.Name+"."+label, at.subject))...)
	}
	switch {
	case slices.ContainsFunc(candidates, func(v cty.Value) bool { return !v.IsKnown() }):
		d.incomplete = true
	case len(candidates) == 0:
		d.invalid(at, "Missing "+at.name, "%s needs a %s, and this pipeline has no %s block. Add one.", d.block.Group(), at.name, kind.Name)
	case len(candidates) > 1:
		d.invalid(at, "Missing "+at.name, "This pipeline has several %s blocks, so say which: %s = %s.", kind.Name, at.name, describe(candidates[0]))
	default:
		d.service(kind, dst, candidates[0], at)
	}
}
