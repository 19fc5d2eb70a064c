package executor

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// keepProgram copies a program into the store, so that a job that waits in a queue is
// not changed by a new build, nor needs the first to be on a shared file system.
func keepProgram(store string, program io.Reader) (string, error) {
	data, err := io.ReadAll(program)
	if err != nil {
		return "", err
	}
	path := filepath.Join(programsDir(store), fmt.Sprintf("%x", sha256.Sum256(data)), "pf")
	if info, err := os.Stat(path); err == nil && info.Size() == int64(len(data)) {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	return path, renameio.WriteFile(path, data, 0o777, renameio.WithTempDir(filepath.Dir(path)))
}

// openProgram is called as a run starts, since the file may be replaced during it.
func openProgram() (*os.File, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}
