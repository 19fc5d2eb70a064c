package config

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"

	"pathfinder/internal/dataset"
)

// rowValue converts a value of a [dataset.Object]. Padding does not count.
func rowValue(v any) cty.Value {
	switch v := v.(type) {
	case nil:
		return cty.NullVal(cty.String) // a null of no type would make a function's result unknown
	case string:
		return cty.StringVal(strings.TrimSpace(v))
	case []byte:
		return rowValue(strings.ToValidUTF8(string(v), ""))
	case bool:
		return cty.BoolVal(v)
	case []any:
		items := make([]cty.Value, len(v))
		for i, item := range v {
			items[i] = rowValue(item)
		}
		return cty.TupleVal(items)
	case dataset.Object:
		members := make(map[string]cty.Value, len(v))
		for _, m := range v {
			members[m.Name] = rowValue(m.Value)
		}
		return cty.ObjectVal(members)
	case json.RawMessage:
		return cty.StringVal(string(v))
	default:
		text := cty.StringVal(string(dataset.AppendJSON(nil, v)))
		if number, err := asNumber(text); err == nil {
			return number
		}
		return text
	}
}

// asNumber refuses a text such as 1e999999999, which takes minutes to compare.
func asNumber(v cty.Value) (cty.Value, error) {
	const maxExponent = 1 << 12
	number, err := convert.Convert(v, cty.Number)
	if err == nil && !number.IsNull() {
		if exponent := number.AsBigFloat().MantExp(nil); max(exponent, -exponent) > maxExponent {
			return v, cty.Path{}.NewErrorf("the number is out of range")
		}
	}
	return number, err
}

// asBool also takes Python's True and Excel's TRUE.
func asBool(v cty.Value) (cty.Value, error) {
	if v.Type() == cty.String && v.IsKnown() && !v.IsNull() {
		v = cty.StringVal(strings.ToLower(v.AsString()))
	}
	return convert.Convert(v, cty.Bool)
}

// alike is equality under which "7" is 7, since every cell of a CSV file is text.
func alike(a, b cty.Value) bool {
	if b.Type() == cty.String {
		a, b = b, a
	}
	var err error
	switch {
	case a.IsNull() || b.IsNull():
		return a.IsNull() && b.IsNull()
	case a.Type() == cty.String && b.Type() == cty.Number:
		a, err = asNumber(a)
	case a.Type() == cty.String && b.Type() == cty.Bool:
		a, err = asBool(a)
	}
	return err == nil && a.Equals(b).True()
}

func predicate(of cty.Type, allowNull bool, test func(a, b cty.Value) bool) function.Function {
	operand := function.Parameter{Name: "value", Type: of, AllowNull: allowNull, AllowDynamicType: true}
	return function.New(&function.Spec{
		Params: []function.Parameter{operand, operand},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !args[0].IsWhollyKnown() || !args[1].IsWhollyKnown() {
				return cty.UnknownVal(cty.Bool), nil
			}
			return cty.BoolVal(test(args[0], args[1])), nil
		},
	})
}

// loosen makes an expression compare by [alike].
func loosen(expr hclsyntax.Expression, scope *hcl.EvalContext) {
	operations := map[*hclsyntax.Operation]*hclsyntax.Operation{
		hclsyntax.OpEqual:    {Type: cty.Bool, Impl: predicate(cty.DynamicPseudoType, true, alike)},
		hclsyntax.OpNotEqual: {Type: cty.Bool, Impl: predicate(cty.DynamicPseudoType, true, func(a, b cty.Value) bool { return !alike(a, b) })},
	}
	_ = hclsyntax.VisitAll(expr, func(n hclsyntax.Node) hcl.Diagnostics {
		if binary, ok := n.(*hclsyntax.BinaryOpExpr); ok && operations[binary.Op] != nil {
			binary.Op = operations[binary.Op]
		}
		return nil
	})
	scope.Functions["contains"] = predicate(cty.DynamicPseudoType, true, func(list, v cty.Value) bool {
		all, isList := items(list)
		if !isList {
			all = []cty.Value{list} // one value stands for a list of it
		}
		return slices.ContainsFunc(all, func(item cty.Value) bool { return alike(item, v) })
	})
}

// textTest is one of Terraform's startswith, endswith and strcontains.
func textTest(test func(text, part string) bool) function.Function {
	return predicate(cty.String, false, func(text, part cty.Value) bool { return test(text.AsString(), part.AsString()) })
}
