// Package pathfinder_test checks that the tree keeps the shape in docs/architecture.md.
package pathfinder_test

import (
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists each layer's folders, and the layers that it may import. A package
// belongs to the longest folder that holds it, so a new one under internal/ is a basic.
var layers = map[string]struct{ folders, imports string }{
	"kernels":   {"kernels", "kernels"},
	"reasoning": {"reasoning", ""},
	"basics":    {"internal pipelines", "basics reasoning"},
	"data":      {"internal/dataset internal/table internal/terminal", "data basics reasoning"},
	"devices":   {"internal/device", "kernels basics"},
	"engine": {
		"internal/weights internal/encoder internal/model internal/processor internal/features internal/sampler internal/train",
		"engine kernels basics",
	},
	"contract": {"internal/stage", "data basics"},
	"runner":   {"internal/config internal/runner internal/executor", "runner contract devices data basics"},
	"services": {
		"internal/llm internal/teacher internal/policy internal/bertscore internal/share",
		"services contract engine devices kernels data basics reasoning",
	},
	"stages": {"stages", "stages services contract engine kernels data basics reasoning"},
	"views":  {"internal/report internal/review/server internal/export", "views runner services contract kernels data basics reasoning"},
	"programs": {
		"cmd bench",
		"programs views stages services runner contract engine devices kernels data basics reasoning",
	},
}

func layerOf(pkg string) string {
	for dir := pkg; dir != "."; dir = path.Dir(dir) {
		for name, layer := range layers {
			if slices.Contains(strings.Fields(layer.folders), dir) {
				return name
			}
		}
	}
	return "no layer"
}

// sources returns what each file imports, whatever its build tags. Tests are left out.
func sources(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imports[name] = append(imports[name], strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	})
	if err != nil || len(imports["cmd/pf/main.go"]) == 0 {
		t.Fatalf("the tree was not read: %v", err)
	}
	return imports
}

func eachImport(t *testing.T, check func(file, imported string)) {
	all := sources(t)
	for _, file := range slices.Sorted(maps.Keys(all)) {
		for _, imported := range all[file] {
			check(file, imported)
		}
	}
}

func TestImportsPointOneWay(t *testing.T) {
	eachImport(t, func(file, imported string) {
		imported, ours := strings.CutPrefix(imported, "pathfinder/")
		if from, to := layerOf(path.Dir(file)), layerOf(imported); ours && !slices.Contains(strings.Fields(layers[from].imports), to) {
			t.Errorf("%s (%s) imports %s (%s)", file, from, imported, to)
		}
	})
}

func TestNoStageImportsAnother(t *testing.T) {
	eachImport(t, func(file, imported string) {
		if other, ok := strings.CutPrefix(imported, "pathfinder/stages/"); ok && strings.HasPrefix(file, "stages/") {
			if other, _, _ = strings.Cut(other, "/"); !strings.HasPrefix(file, "stages/"+other+"/") {
				t.Errorf("%s imports the stage %s: move what they share under internal/", file, other)
			}
		}
	})
}

func TestReasoningDoesNoIO(t *testing.T) {
	pure := strings.Fields(`bytes cmp crypto/sha256 errors fmt iter maps math regexp slices strconv strings sync
		text/template unicode unicode/utf8 golang.org/x/text/unicode/norm`)
	eachImport(t, func(file, imported string) {
		if path.Dir(file) == "reasoning" && !slices.Contains(pure, imported) {
			t.Errorf("%s imports %s, which is not known to be free of I/O", file, imported)
		}
	})
}

func TestTheDefaultBuildHasNoCgo(t *testing.T) {
	withCompiler := build.Default
	withCompiler.CgoEnabled = true
	eachImport(t, func(file, imported string) {
		if imported != "C" {
			return
		}
		if built, err := withCompiler.MatchFile(path.Split(file)); built || err != nil {
			t.Errorf("%s uses cgo with no build tag (%v)", file, err)
		}
	})
}
