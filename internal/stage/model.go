package stage

import (
	"os"
	"path/filepath"
	"strings"
)

// NamedModel reads a name as the folder dir if that exists or the name looks like a
// path, and else as a Hub id.
func NamedModel(name, dir string) Model {
	if info, err := os.Stat(dir); err == nil && info.IsDir() || filepath.IsAbs(name) || strings.HasPrefix(name, ".") {
		return Model{Dir: dir}
	}
	return Model{Hub: name}
}
