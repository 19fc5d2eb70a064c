package config

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Declaration is a named block as it is written.
type Declaration struct{ Type, Label string }

// Outline lists a file's named blocks, as far as it can be read. Unlike [Load] it
// needs no values and forgives mistakes, as a shell's completion must.
func Outline(path string) (declared []Declaration) {
	text, _ := readStart(path)
	if len(text) > mostBytes {
		return nil
	}
	file, _ := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	for _, b := range file.Body.(*hclsyntax.Body).Blocks {
		if len(b.Labels) == 1 {
			declared = append(declared, Declaration{b.Type, b.Labels[0]})
		}
	}
	return declared
}
