package config

import (
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Format lays out the text of the named file in HCL's one style, comments kept.
// If its syntax is wrong, the error is an [*Error].
func Format(name string, text []byte) ([]byte, error) {
	l := &loader{parser: hclparse.NewParser()}
	if l.parseText(name, text) == nil {
		return nil, &Error{Diagnostics: l.diags, files: l.parser.Files()}
	}
	return hclwrite.Format(text), nil
}
