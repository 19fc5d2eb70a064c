package config

import (
	"os"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Function is one that a pipeline can call.
type Function struct {
	Call, Doc string // for the reference
	function  function.Function
}

// Functions lists them all.
func Functions() []Function { return new(loader).library() }

func (l *loader) functions() map[string]function.Function {
	byName := map[string]function.Function{}
	for _, f := range l.library() {
		name, _, _ := strings.Cut(f.Call, "(")
		byName[name] = f.function
	}
	return byName
}

// library follows Terraform's names. None reads the clock or the environment, so a
// file means the same in every run.
func (l *loader) library() []Function {
	return []Function{
		{"abs(number)", "The number without its sign.", stdlib.AbsoluteFunc},
		{"ceil(number)", "The number rounded up.", stdlib.CeilFunc},
		{"floor(number)", "The number rounded down.", stdlib.FloorFunc},
		{"log(number, base)", "The logarithm.", stdlib.LogFunc},
		{"max(number...)", "The greatest.", stdlib.MaxFunc},
		{"min(number...)", "The least.", stdlib.MinFunc},
		{"pow(number, power)", "The number raised to the power.", stdlib.PowFunc},

		{"chomp(text)", "The text without its last line breaks.", stdlib.ChompFunc},
		{"endswith(text, suffix)", "Whether the text ends with the suffix.", textTest(strings.HasSuffix)},
		{"format(layout, value...)", "The values laid out as by printf.", stdlib.FormatFunc},
		{"formatlist(layout, list...)", "A list of format for each position in the lists.", stdlib.FormatListFunc},
		{"join(separator, list)", "The texts as one.", stdlib.JoinFunc},
		{"lower(text)", "The text in lower case.", stdlib.LowerFunc},
		{"regex(pattern, text)", "The first match, or its groups. No match is an error.", stdlib.RegexFunc},
		{"regexall(pattern, text)", "A list of all matches.", stdlib.RegexAllFunc},
		{"replace(text, old, new)", "The text with every old replaced. It takes no pattern.", stdlib.ReplaceFunc},
		{"split(separator, text)", "A list of the pieces.", stdlib.SplitFunc},
		{"startswith(text, prefix)", "Whether the text starts with the prefix.", textTest(strings.HasPrefix)},
		{"strcontains(text, part)", "Whether the text holds the part.", textTest(strings.Contains)},
		{"substr(text, offset, length)", "That many characters from the offset; -1 is all the rest.", stdlib.SubstrFunc},
		{"title(text)", "The text with a capital on each word.", stdlib.TitleFunc},
		{"trim(text, characters)", "The text without those characters at either end.", stdlib.TrimFunc},
		{"trimprefix(text, prefix)", "The text without the prefix.", stdlib.TrimPrefixFunc},
		{"trimspace(text)", "The text without white space at either end.", stdlib.TrimSpaceFunc},
		{"trimsuffix(text, suffix)", "The text without the suffix.", stdlib.TrimSuffixFunc},
		{"upper(text)", "The text in upper case.", stdlib.UpperFunc},

		{"coalesce(value...)", "The first that is not null.", stdlib.CoalesceFunc},
		{"compact(list)", "The list without empty texts and nulls.", stdlib.CompactFunc},
		{"concat(list...)", "The lists as one.", stdlib.ConcatFunc},
		{"contains(list, value)", "Whether a list or set holds the value.", stdlib.ContainsFunc},
		{"distinct(list)", "The list without repeats.", stdlib.DistinctFunc},
		{"element(list, index)", "The item at the index, which wraps around.", stdlib.ElementFunc},
		{"flatten(list)", "The items of nested lists as one list.", stdlib.FlattenFunc},
		{"keys(map)", "The keys, sorted.", stdlib.KeysFunc},
		{"length(value)", "The number of items, or of a text's characters.", lengthFunc},
		{"lookup(map, key, default)", "The key's value, or else the default.", stdlib.LookupFunc},
		{"merge(map...)", "The maps as one; later ones win.", stdlib.MergeFunc},
		{"range(start, limit, step)", "The numbers short of the limit. The start and the step may be left out.", stdlib.RangeFunc},
		{"reverse(list)", "The list backwards.", stdlib.ReverseListFunc},
		{"setproduct(list...)", "Every way to take one item from each.", stdlib.SetProductFunc},
		{"setunion(set...)", "The items that any of them has.", stdlib.SetUnionFunc},
		{"slice(list, start, end)", "The items from the start to just before the end.", stdlib.SliceFunc},
		{"sort(list)", "The texts in order.", stdlib.SortFunc},
		{"values(map)", "The values, in the order of their keys.", stdlib.ValuesFunc},
		{"zipmap(keys, values)", "A map from two lists.", stdlib.ZipmapFunc},

		{"tobool(value)", "The value as true or false.", stdlib.MakeToFunc(cty.Bool)},
		{"tolist(value)", "The value as a list.", stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType))},
		{"tomap(value)", "The value as a map.", stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType))},
		{"tonumber(value)", "The value as a number.", stdlib.MakeToFunc(cty.Number)},
		{"toset(value)", "The value as a set.", stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType))},
		{"tostring(value)", "The value as text.", stdlib.MakeToFunc(cty.String)},

		{"can(expression)", "Whether the expression has a value.", tryfunc.CanFunc},
		{"try(expression...)", "The first that has a value.", tryfunc.TryFunc},
		{"file(path)", "A file's text.", l.fileFunc()},
		{"hcldecode(text)", "The text of a var file as an object, so that pipelines can share values.", hclDecodeFunc},
		{"jsondecode(text)", "The value that JSON spells.", stdlib.JSONDecodeFunc},
		{"jsonencode(value)", "The value as JSON.", stdlib.JSONEncodeFunc},
	}
}

// lengthFunc also takes strings and objects, which cty's own does not.
var lengthFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "value", Type: cty.DynamicPseudoType}},
	Type:   function.StaticReturnType(cty.Number),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		switch v := args[0]; {
		case v.Type() == cty.String:
			return stdlib.Strlen(v)
		case v.Type().IsObjectType():
			return cty.NumberIntVal(int64(v.LengthInt())), nil
		default:
			return stdlib.Length(v)
		}
	},
})

// hclDecodeFunc reads the text of a var file as an object, as Terraform's
// decode_tfvars does. With it, pipelines share values that have comments.
var hclDecodeFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "text", Type: cty.String}},
	Type:   function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		text := []byte(args[0].AsString())
		if diags := checkLimits("the text", text); diags.HasErrors() {
			return cty.NilVal, diags
		}
		file, diags := hclsyntax.ParseConfig(text, "the text", hcl.InitialPos)
		attributes, more := file.Body.JustAttributes()
		diags = diags.Extend(more)
		values := map[string]cty.Value{}
		for name, a := range attributes {
			values[name], more = a.Expr.Value(nil)
			diags = diags.Extend(more)
		}
		if diags.HasErrors() {
			return cty.NilVal, diags
		}
		return cty.ObjectVal(values), nil
	},
})

func (l *loader) fileFunc() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "path", Type: cty.String, AllowMarked: true}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			path, marks := args[0].Unmark()
			text, err := os.ReadFile(l.locate(path.AsString(), marks))
			return cty.StringVal(string(text)), err
		},
	})
}
