package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// writeGo writes the loop as a method that gives whole vectors to the assembly
// and does the rest itself.
func (l *loop) writeGo(out *text) {
	first := l.slices[0].name
	out.line("\n// %s %s", l.name, l.doc)
	out.line("func (s lanes) %s(%s%s) %s {", l.name, join(l.slices, "%s []%s, "), join(l.scalars, "%s %s, "), l.resultList())
	for _, p := range l.slices[1:] {
		out.line("%s = %[1]s[:len(%s)]", p.name, first)
	}
	for i, r := range l.results {
		if r.bits != 0 {
			out.line("r%d = %v", i, math.Float32frombits(r.bits))
		}
	}
	assign := ""
	if len(l.results) > 0 {
		assign = l.resultNames() + " = "
	}
	out.line("i := s.whole(len(%s))\nif i > 0 {", first)
	out.line("%s%sVectors(int(s), i%s%s)\n}", assign, l.name, join(l.slices, ", &%[1]s[0]"), join(l.scalars, ", %[1]s"))
	out.line("for ; i < len(%s); i++ {", first)
	for _, v := range l.code {
		out.line("%s", l.statement(v))
	}
	out.line("}")
	if len(l.results) > 0 {
		out.line("return %s", l.resultNames())
	}
	out.line("}")
}

func (l *loop) statement(v *value) string {
	args := make([]any, len(v.args))
	for i, arg := range v.args {
		args[i] = l.expression(arg)
	}
	narrow := v.param.size() == 2
	switch {
	case v.kind == index:
		return l.expression(v) + " := uint32(i)"
	case v.kind == load && narrow:
		return fmt.Sprintf("%s := uint32(%s[i])", l.expression(v), v.param.name)
	case v.kind == load:
		return fmt.Sprintf("%s := %s[i]", l.expression(v), v.param.name)
	case v.kind == store && narrow:
		return fmt.Sprintf("%s[i] = uint16(%s)", v.param.name, args[0])
	case v.kind == store:
		return fmt.Sprintf("%s[i] = %s", v.param.name, args[0])
	case v.kind == reduce:
		result := fmt.Sprint("r", slices.Index(l.results, v))
		return result + " = " + fmt.Sprintf(v.op.golang, result, args[0])
	}
	return l.expression(v) + " := " + fmt.Sprintf(v.op.golang, args...)
}

func (l *loop) expression(v *value) string {
	switch {
	case v.kind == scalar:
		return v.param.name
	case v.kind == constant && v.float:
		return strings.ReplaceAll(fmt.Sprint(math.Float32frombits(v.bits)), "e+", "e")
	case v.kind == constant:
		return fmt.Sprintf("%#x", v.bits)
	}
	return fmt.Sprint("v", slices.Index(l.code, v))
}
