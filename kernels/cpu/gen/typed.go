package main

// typed is a loop whose rows are in a run's precision.
type typed struct {
	*loop
	element string
}

// both defines a loop for F32 rows, and one for BF16 that spares widening and narrowing them.
func (def definer) both(name, doc string, body func(l typed)) {
	def(name, doc, func(l *loop) { body(typed{l, "float32"}) })
	def(name+"BF16", "is "+name+" on rows of BF16.", func(l *loop) { body(typed{l, "uint16"}) })
}

func (l typed) row(name string) parameter { return l.slice(name, l.element) }

func (l typed) read(p parameter) *value {
	if l.element == "float32" {
		return l.load(p)
	}
	return l.asFloat(l.left(l.load(p), 16))
}

func (l typed) write(p parameter, v *value) {
	if l.element != "float32" {
		v = l.round(v)
	}
	l.store(p, v)
}
