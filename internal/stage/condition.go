package stage

// Condition is a setting whose expression is evaluated for each row. The over tag of
// its field lists the names by which the expression knows a row:
//
//	Where *Condition `pf:"where" over:"row,item"`
type Condition struct {
	Meaning string  `pf:"meaning"` // a hash of the expression, with its variables' values in place
	Fields  []Field // those that it reads

	// Holds takes a value of a [dataset.Object] for each field. It is safe for
	// concurrent use.
	Holds func(values []any) (bool, error)
}

// Field is what a condition reads of a row, such as row.age.
type Field struct{ Of, Name string }
