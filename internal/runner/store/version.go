package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"pathfinder/internal/stored"
)

// format covers all that lies in a store. Raise it with the format of anything there,
// such as a checkpoint's, so that an older pf sweeps nothing that it cannot read.
const (
	format      = 1
	versionFile = "VERSION"
	versionLine = "pathfinder store %d\n"
)

// CheckFormat is for those who read a store without opening it. There need not be one.
func CheckFormat(dir string) error {
	_, err := readVersion(dir)
	return err
}

// readVersion finds none in a file that a full disk left empty.
func readVersion(dir string) (found bool, _ error) {
	text, err := os.ReadFile(filepath.Join(dir, versionFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var number int
	_, _ = fmt.Sscanf(string(text), versionLine, &number) // 0 is no format
	if err := stored.CheckFormat(number, format); err != nil {
		return false, fmt.Errorf("the store %s: %w, or choose another folder with --store", dir, err)
	}
	return true, nil
}

// claim makes sure that dir is a store that can be written. A folder with no version
// must be empty, since its opener goes on to delete from it.
func claim(dir string) error {
	if err := stored.Writable(dir, "choose another folder with --store"); err != nil {
		return err
	}
	if found, err := readVersion(dir); found || err != nil {
		return err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 1 || len(entries) == 1 && entries[0].Name() != versionFile {
		return fmt.Errorf("%s holds other files and is not a store: choose a new or empty folder with --store", dir)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, versionFile), fmt.Appendf(nil, versionLine, format), 0o666)
}
