package config

import (
	"reflect"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"pathfinder/internal/stage"
)

// resourcesName names the block that holds a pipeline's defaults for a cluster, and
// the setting with which a compute-heavy stage changes some of them.
const resourcesName = "slurm"

// defaultResources reads the pipeline's own block, if it has one.
func (l *loader) defaultResources(blocks hcl.Blocks) stage.Resources {
	resources := stage.NewResources()
	if len(blocks) == 0 {
		return resources
	}
	for _, b := range blocks[1:] {
		l.errorf(&b.DefRange, "Duplicate block", "This pipeline has a %s block on line %d.", resourcesName, blocks[0].DefRange.Start.Line)
	}
	target := reflect.ValueOf(&resources).Elem()
	settings := stage.SettingsOf(target.Type())
	content, diags := blocks[0].Body.Content(schemaOf(namesOf(settings)))
	l.report(diags...)
	d := &decoder{loader: l}
	for _, s := range settings {
		if a := content.Attributes[s.Name]; a != nil {
			d.setting(s, target, l.evaluate(a.Expr, cty.NilVal), place{name: s.Name, tag: s.Field.Tag}.within(a.Expr))
		}
	}
	if err := resources.Check(); err != nil {
		d.check(err, blocks[0], content.Attributes)
		return stage.NewResources() // or each stage would repeat the mistake
	}
	return resources
}

// resources lays a stage's own setting over the pipeline's defaults.
func (d *decoder) resources(a *hcl.Attribute, each cty.Value) {
	d.block.Resources = d.defaults
	var at *hcl.Range
	if a != nil {
		at = a.Expr.Range().Ptr()
		d.assign(reflect.ValueOf(&d.block.Resources).Elem(), d.evaluate(a.Expr, each), place{name: resourcesName}.within(a.Expr))
		d.check(d.block.Resources.Check(), &hcl.Block{DefRange: *at}, nil)
	}
	if _, pipes := d.block.Value.(stage.Piper); !pipes && d.block.Resources.GPUs > 1 {
		d.errorf(at, "Too many GPUs", "A job of %s uses one GPU, and would hold %d. Set gpus = 1.", d.block.Group(), d.block.Resources.GPUs)
	}
}
