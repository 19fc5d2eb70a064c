package config

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// decoder fills in the settings of one block.
type decoder struct {
	*loader
	block         *Block
	columns       dataset.Schema // of all its inputs together
	inputsUnknown bool           // so columns is not to be trusted
	incomplete    bool           // some setting is wrong or unknown, so Check would mislead
}

// place is where a value was written, and the rules that it must meet.
type place struct {
	name    string // such as lora.rank
	tag     reflect.StructTag
	expr    hcl.Expression // nil if the setting is not given
	subject hcl.Range
}

func (p place) within(expr hcl.Expression) place {
	p.expr, p.subject = expr, expr.Range()
	return p
}

// member narrows the place of an object to one of its keys.
func (p place) member(key string, tag reflect.StructTag) place {
	p.name, p.tag = p.name+"."+key, tag
	pairs, _ := hcl.ExprMap(p.expr) // none unless the object is written out here
	for _, pair := range pairs {
		if hcl.ExprAsKeyword(pair.Key) == key {
			return p.within(pair.Value)
		}
	}
	return p
}

func (d *decoder) invalid(at place, summary, detail string, args ...any) {
	d.incomplete = true
	d.errorf(&at.subject, summary, detail, args...)
}

func (d *decoder) wrongType(at place, want string, v cty.Value) {
	d.invalid(at, "Wrong type of value", "%s takes %s, not %s.", at.name, want, describe(v))
}

// setting fills in one field of a struct. If it is not given, v is cty.NilVal.
func (d *decoder) setting(s stage.Setting, parent reflect.Value, v cty.Value, at place) {
	field := parent.FieldByIndex(s.Field.Index)
	absent := v == cty.NilVal || v.IsNull()
	switch service := d.serviceKind(field.Type()); {
	case absent && s.Required && service != nil:
		d.onlyService(service, field, at)
	case absent && s.Required:
		d.inputsUnknown = d.inputsUnknown || field.Type() == inputType
		d.invalid(at, "Missing setting", "%s needs %s.", d.block.Group(), at.name)
	case absent && field.Type() == pathType && field.String() != "": // a default lies beside the pipeline
		field.SetString(d.locate(field.String(), nil))
	case v != cty.NilVal:
		d.assign(field, v, at)
	}
}

func (d *decoder) assign(dst reflect.Value, v cty.Value, at place) {
	switch {
	case dst.Type() == inputType:
		d.input(dst.Addr().Interface().(*stage.Input), v, at)
	case !v.IsKnown():
		d.incomplete = true
	case v.IsNull():
		if dst.Kind() == reflect.Pointer {
			dst.SetZero()
		}
	case dst.Type() == modelType:
		d.model(dst.Addr().Interface().(*stage.Model), v, at)
	case d.serviceKind(dst.Type()) != nil:
		d.service(d.serviceKind(dst.Type()), dst, v, at)
	case dst.Kind() == reflect.Pointer:
		if dst.IsNil() {
			dst.Set(reflect.New(dst.Type().Elem()))
			if defaulter, ok := reflect.TypeAssert[stage.Defaulter](dst); ok {
				defaulter.SetDefaults()
			}
		}
		d.assign(dst.Elem(), v, at)
	case dst.Kind() == reflect.Struct:
		d.object(dst, v, at)
	case dst.Kind() == reflect.Map:
		d.mapping(dst, v, at)
	case dst.Kind() == reflect.Slice:
		d.list(dst, v, at)
	default:
		d.scalar(dst, v, at)
	}
}

func (d *decoder) object(dst reflect.Value, v cty.Value, at place) {
	settings := stage.SettingsOf(dst.Type())
	names := namesOf(settings)
	values, ok := entries(v)
	if !ok {
		d.wrongType(at, "an object of "+strings.Join(names, ", "), v)
		return
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(names, key) {
			d.invalid(at.member(key, ""), "Unknown setting", "%s has no %q; it takes %s.%s",
				at.name, key, strings.Join(names, ", "), suggest(key, names))
		}
	}
	for _, s := range settings {
		d.setting(s, dst, values[s.Name], at.member(s.Name, s.Field.Tag))
	}
}

func (d *decoder) mapping(dst reflect.Value, v cty.Value, at place) {
	values, ok := entries(v)
	if !ok {
		d.wrongType(at, "an object", v)
		return
	}
	dst.Set(reflect.MakeMap(dst.Type()))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := reflect.New(dst.Type().Elem()).Elem()
		d.assign(value, values[key], at.member(key, at.tag))
		dst.SetMapIndex(reflect.ValueOf(key), value)
	}
}

func (d *decoder) list(dst reflect.Value, v cty.Value, at place) {
	values, ok := items(v)
	if !ok {
		values = []cty.Value{v} // one value stands for a list of it
	}
	dst.Set(reflect.MakeSlice(dst.Type(), len(values), len(values)))
	for i, value := range values {
		d.assign(dst.Index(i), value, at)
	}
}

func (d *decoder) scalar(dst reflect.Value, v cty.Value, at place) {
	want, words := cty.Number, "a whole number"
	switch dst.Kind() {
	case reflect.String:
		want, words = cty.String, "a string"
	case reflect.Bool:
		want, words = cty.Bool, "true or false"
	case reflect.Float32, reflect.Float64:
		words = "a number"
	}
	value, err := convert.Convert(plain(v), want)
	if err != nil {
		d.wrongType(at, words, v)
		return
	}
	if want == cty.Number && !d.inRange(value, at) {
		return
	}
	if gocty.FromCtyValue(value, dst.Addr().Interface()) != nil || dst.CanUint() && !value.AsBigFloat().IsInt() {
		d.wrongType(at, words, v)
		return
	}
	if enum, ok := at.tag.Lookup("enum"); ok {
		if allowed := strings.Split(enum, ","); !slices.Contains(allowed, dst.String()) {
			d.invalid(at, "Unknown value", "%s is one of %s, not %q.%s",
				at.name, strings.Join(allowed, ", "), dst.String(), suggest(dst.String(), allowed))
		}
	}
	if dst.Type() == pathType {
		if dst.String() == "" {
			d.wrongType(at, "a path", v)
		}
		dst.SetString(d.locate(dst.String(), v.Marks()))
	}
}

var bounds = []struct {
	tag, words string
	holds      func(value, bound float64) bool
}{
	{"min", "at least", func(v, b float64) bool { return v >= b }},
	{"above", "above", func(v, b float64) bool { return v > b }},
	{"max", "at most", func(v, b float64) bool { return v <= b }},
	{"below", "below", func(v, b float64) bool { return v < b }},
}

func (d *decoder) inRange(v cty.Value, at place) bool {
	number, _ := v.AsBigFloat().Float64()
	var rules []string
	ok := true
	if math.IsInf(number, 0) {
		rules, ok = append(rules, "finite"), false
	}
	for _, b := range bounds {
		text, bounded := at.tag.Lookup(b.tag)
		if !bounded {
			continue
		}
		bound, err := strconv.ParseFloat(text, 64)
		if err != nil {
			panic(fmt.Sprintf("config: the %s tag of %s: %v", b.tag, at.name, err))
		}
		rules, ok = append(rules, b.words+" "+text), ok && b.holds(number, bound)
	}
	if !ok {
		d.invalid(at, "Value out of range", "%s must be %s, not %s.", at.name, strings.Join(rules, " and "), describe(v))
	}
	return ok
}
