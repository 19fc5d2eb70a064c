package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preamble = `pf links the Go modules below, unchanged. The source of each is at its module path,
and "go mod download PATH@VERSION" fetches it. pf also links Go's standard library,
whose licence and patent grant are those of golang.org/x/sys.
`

var legalName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)|[-_]licen[cs]e`)

// notices gathers the licences of all that a program links. A package's folder, or one
// above it, may have its own beside the module's.
func (p platform) notices(program string) ([]byte, error) {
	listing, err := p.goTool("list", "-deps", "-f",
		"{{if and .Module (not .Module.Main)}}{{.Module.Path}}@{{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}", program)
	if err != nil {
		return nil, err
	}
	files := map[string]string{} // paths, by their titles
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		module, root, found := fields[0], fields[1], false
		for dir := fields[2]; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if path := filepath.Join(dir, entry.Name()); !entry.IsDir() && legalName.MatchString(entry.Name()) && filepath.Ext(path) != ".go" {
					files[module+strings.TrimPrefix(path, root)], found = path, true
				}
			}
		}
		if !found {
			return nil, fmt.Errorf("%s has no licence file, so it may not be passed on", module)
		}
	}
	notices := []byte(preamble)
	for _, title := range slices.Sorted(maps.Keys(files)) {
		text, err := os.ReadFile(files[title])
		if err != nil {
			return nil, err
		}
		notices = fmt.Appendf(notices, "\n\n======== %s\n\n%s", title, text)
	}
	return notices, nil
}
