// Package config reads a pipeline: an HCL file of variables, locals and blocks
// whose references make a graph. It touches no network and no data, and reports
// all the mistakes that it finds together.
package config

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclparse"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// Pipeline is the blocks of a file, each after all that it refers to.
type Pipeline []*Block

// Block is a stage or a service. A for_each makes one for each of its keys.
type Block struct {
	Kind    *stage.Kind
	Label   string
	EachKey string // empty with no for_each
	Value   any    // what Kind.New returned, with its settings filled in

	Inputs   []*Block
	Models   []Model
	Services []Service
	Schema   dataset.Schema // of its output; nil if that is not rows, or unknown after a mistake
	Open     bool           // a run may find more columns than Schema has

	Resources stage.Resources // of a compute-heavy stage
}

// Adds lists the columns that the block is known to add or replace.
func (b *Block) Adds() dataset.Schema {
	if piper, ok := b.Value.(stage.Piper); ok {
		added, _ := piper.Columns()
		return added
	}
	return b.Kind.Adds
}

// Model is a setting that names a model.
type Model struct {
	Setting string
	Value   *stage.Model // within the block's Value
	From    *Block       // the stage that makes it, if one does
}

// Service is a setting that refers to a service.
type Service struct {
	Setting string
	Block   *Block
}

// Group is the address that all the blocks of one for_each share.
func (b *Block) Group() string { return b.Kind.Name + "." + b.Label }

// Address names the block as a reference to it would.
func (b *Block) Address() string {
	if b.EachKey == "" {
		return b.Group()
	}
	return fmt.Sprintf("%s[%q]", b.Group(), b.EachKey)
}

// Needs lists the blocks that b refers to.
func (b *Block) Needs() (needs []*Block) {
	for _, e := range (Pipeline{b}).edges() {
		needs = append(needs, e.from)
	}
	return needs
}

// Options are the values that a user gives to variables. Later ones win.
type Options struct {
	VarFiles []string
	Vars     []string // each name=value
}

// Load reads the pipeline at path. Its error is an [*Error].
func Load(path string, kinds []stage.Kind, options Options) (Pipeline, error) {
	l := &loader{kinds: kinds, parser: hclparse.NewParser(), symbols: map[string]*symbol{}}
	l.load(path, options)
	if l.diags.HasErrors() {
		return nil, &Error{Diagnostics: l.diags, files: l.parser.Files()}
	}
	return l.pipeline, nil
}

// Error is all the mistakes in a pipeline.
type Error struct {
	Diagnostics hcl.Diagnostics
	files       map[string]*hcl.File
}

// Error shows each mistake with its line, in the order of the file.
func (e *Error) Error() string {
	position := func(d *hcl.Diagnostic) int {
		if d.Subject == nil {
			return -1
		}
		return d.Subject.Start.Byte
	}
	sorted := slices.SortedStableFunc(slices.Values(e.Diagnostics), func(a, b *hcl.Diagnostic) int {
		return position(a) - position(b)
	})
	var text bytes.Buffer
	_ = hcl.NewDiagnosticTextWriter(&text, e.files, 0, false).WriteDiagnostics(sorted) // a buffer takes any write
	return strings.TrimSpace(text.String())
}

// Find returns the stages that an address names: one, or all of a for_each. A
// key may be given without the quotes, which a shell tends to eat.
func (p Pipeline) Find(address string) ([]*Block, error) {
	var found []*Block
	var known []string
	for _, b := range p {
		if b.Kind.Role == stage.Serves {
			continue
		}
		if !slices.Contains(known, b.Group()) {
			known = append(known, b.Group())
		}
		known = append(known, b.Address())
		if address == b.Address() || address == b.Group() || address == b.Group()+"["+b.EachKey+"]" {
			found = append(found, b)
		}
	}
	if found == nil {
		return nil, fmt.Errorf("this pipeline has no stage %s.%s", address, offer(address, slices.Compact(known)))
	}
	return found, nil
}

// Only returns the targets and all that they need.
func (p Pipeline) Only(targets []*Block) Pipeline {
	wanted := slices.Clone(targets)
	for _, b := range slices.Backward(p) {
		if slices.Contains(wanted, b) {
			wanted = append(wanted, b.Needs()...)
		}
	}
	return slices.DeleteFunc(slices.Clone(p), func(b *Block) bool { return !slices.Contains(wanted, b) })
}
