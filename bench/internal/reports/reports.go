// Package reports reads the generated and reference reports that the benchmarks of text metrics share.
package reports

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Dir is where they lie, from the repository's root.
const Dir = "../shared/data/model_outputs/iu_xray_reports"

// Pairs are texts in the same order.
type Pairs struct {
	Candidates []string `json:"candidates"`
	References []string `json:"references"`
}

// Read joins a folder's test_result.json and test_refs.json by study.
func Read(dir string) (p Pairs, err error) {
	var candidates, references map[string][]string
	if err := errors.Join(load(dir, "test_result.json", &candidates), load(dir, "test_refs.json", &references)); err != nil {
		return p, err
	}
	for _, id := range slices.Sorted(maps.Keys(references)) {
		p.Candidates, p.References = append(p.Candidates, candidates[id]...), append(p.References, references[id]...)
	}
	return p, nil
}

func load(dir, name string, into any) error {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
