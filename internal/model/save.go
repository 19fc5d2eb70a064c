package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"pathfinder/internal/safetensors"
	"pathfinder/internal/weights"
	"pathfinder/kernels"
)

// Save writes the config and weights of a Hugging Face model folder, in the
// model's precision, and any vision tower as it came. With adapters its weights are merged, and it also holds
// them apart: as one PEFT adapter, and the model that this applies to.
func (m *Model) Save(dir string) error {
	unmerged := func(t weights.Stored) ([]byte, error) { return kernels.Read[byte](m.Backend, t.Tensor) }
	if len(m.adapters()) == 0 {
		return m.saveFolder(dir, unmerged)
	}
	merger, err := m.newMerger()
	if err != nil {
		return err
	}
	defer merger.block.Free()
	if err := m.saveAdapter(filepath.Join(dir, adapterFolder)); err != nil {
		return err
	}
	if err := m.saveFolder(filepath.Join(dir, baseFolder), unmerged); err != nil {
		return err
	}
	return m.saveFolder(dir, func(t weights.Stored) ([]byte, error) {
		if at, ok := merger.modules[t.Name]; ok {
			return merger.merge(at)
		}
		return unmerged(t)
	})
}

func (m *Model) saveFolder(dir string, data func(weights.Stored) ([]byte, error)) error {
	config := maps.Clone(m.file)
	dtype := json.RawMessage(map[kernels.DType]string{kernels.F32: `"float32"`, kernels.BF16: `"bfloat16"`}[m.Precision])
	config["dtype"], config["torch_dtype"] = dtype, dtype
	const origin = "_name_or_path" // may be a path on the author's machine
	delete(config, origin)
	for _, part := range []string{"text_config", "vision_config"} {
		if inner, err := sjson.DeleteBytes(config[part], origin); err == nil && len(inner) > 0 {
			config[part] = inner
		}
	}
	if err := writeJSON(dir, ConfigName, config); err != nil {
		return err
	}
	var tower map[string]safetensors.Tensor
	if m.Sees() {
		source, err := safetensors.Open(m.files.Base)
		if err != nil {
			return err
		}
		defer source.Close()
		tower = m.Tower(source)
	}
	own := m.base.Stored()
	all := specs(own, m.Precision)
	for _, name := range slices.Sorted(maps.Keys(tower)) {
		all = append(all, safetensors.Spec{Name: name, DType: tower[name].DType, Shape: tower[name].Shape})
	}
	return writeTensors(filepath.Join(dir, safetensors.WeightsName), all, func(i int) ([]byte, error) {
		if i < len(own) {
			return data(own[i])
		}
		return tower[all[i].Name].Data, nil
	})
}

func writeJSON(dir, name string, value any) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err := cmp.Or(err, os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), append(content, '\n'), 0o666)
}

func specs(tensors []weights.Stored, d kernels.DType) (all []safetensors.Spec) {
	for _, t := range tensors {
		all = append(all, safetensors.Spec{Name: t.Name, DType: weights.FileType(d), Shape: t.Shape})
	}
	return all
}

func writeTensors(path string, all []safetensors.Spec, data func(i int) ([]byte, error)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(safetensors.Write(file, all, data), file.Close())
}

// module is one projection of a linear.
type module struct {
	*linear
	n int
}

// factorsIn returns the module's rows of a's factors.
func (at module) factorsIn(a *Adapter) (down, up kernels.Tensor) {
	f := a.factors[at.index]
	return f.down.Layout[at.n].Rows(f.down.Value), f.up.Layout[at.n].Rows(f.up.Value)
}

// modules finds each module by its name in the given format.
func (m *Model) modules(format string) map[string]module {
	found := map[string]module{}
	for _, l := range m.linears {
		for n, p := range l.modules {
			found[fmt.Sprintf(format, p.Name)] = module{l, n}
		}
	}
	return found
}

// merger adds adapters to a weight in F32, so that the result is rounded once.
type merger struct {
	*Model
	block        kernels.Block
	sum, rounded kernels.Tensor
	modules      map[string]module
}

func (m *Model) newMerger() (*merger, error) {
	g := &merger{Model: m, modules: m.modules("%s.weight")}
	size := m.Hidden * max(m.MLP, m.Heads.Query*m.Heads.Dim)
	g.sum, g.rounded = g.block.New(kernels.F32, 1, size), g.block.New(m.Precision, 1, size)
	return g, g.block.Alloc(m.Backend)
}

func (g *merger) merge(at module) ([]byte, error) {
	weight := at.modules[at.n].Rows(at.weight.Value)
	sum, rounded := g.sum.Reshape(weight.Rows, weight.Cols), g.rounded.Reshape(weight.Rows, weight.Cols)
	g.Backend.Convert(sum, weight)
	for _, a := range g.adapters() {
		down, up := at.factorsIn(a)
		g.Backend.MatMul(sum, up, down, kernels.Product{Scale: a.scale(), Accumulate: true})
	}
	g.Backend.Convert(rounded, sum)
	return kernels.Read[byte](g.Backend, rounded)
}

// saveAdapter joins the adapters along their rank, under the first one's scale.
func (m *Model) saveAdapter(dir string) error {
	adapters := m.adapters()
	joined := adapters[0].LoRA
	for _, a := range adapters[1:] {
		joined.Alpha += joined.Alpha / float64(joined.Rank) * float64(a.Rank)
		joined.Rank += a.Rank
	}
	targets := []string{"q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj"}
	config := adapterConfig{LoRA: joined, Type: "LORA", Task: "CAUSAL_LM", Targets: targets}
	if m.Sees() { // the tower has linears of the same names
		config.Targets = regexp.QuoteMeta(m.family.modules) + `.*\.(` + strings.Join(targets, "|") + ")"
	}
	config.Base, config.Revision, _ = strings.Cut(m.files.Hub, "@")
	if err := writeJSON(dir, adapterConfigName, config); err != nil {
		return err
	}
	downs, ups := m.modules(downKey), m.modules(upKey)
	tensors := m.newAdapter(joined).params.Stored()
	all := specs(tensors, kernels.F32)
	for i := range all {
		all[i].Name = strings.Replace(all[i].Name, m.family.files+"layers.", m.family.modules+"layers.", 1)
	}
	return writeTensors(filepath.Join(dir, adapterWeightsName), all, func(i int) ([]byte, error) {
		t := tensors[i]
		at, isDown := downs[t.Name]
		if !isDown {
			at = ups[t.Name]
		}
		values, offset := make([]float32, t.Tensor.Len()), 0
		for _, a := range adapters {
			down, up := at.factorsIn(a)
			if isDown {
				rows, err := kernels.ReadFloats(m.Backend, down)
				if err != nil {
					return nil, err
				}
				copy(values[offset*down.Cols:], rows)
			} else {
				columns, err := kernels.ReadFloats(m.Backend, up)
				if err != nil {
					return nil, err
				}
				for i, v := range columns {
					values[i/a.Rank*joined.Rank+offset+i%a.Rank] = v * (a.scale() / joined.scale())
				}
			}
			offset += a.Rank
		}
		return kernels.Cast[byte](values), nil
	})
}
