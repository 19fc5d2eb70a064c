package stored

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Writable fails unless files can be made in dir, or dir itself can be made. It comes
// before the work whose results would go there, and remedy says how to name another.
func Writable(dir, remedy string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for {
		err := unix.Access(dir+"/.", unix.W_OK) // the dot makes a file fail
		switch {
		case err == nil:
			return nil
		case !errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("cannot write in %s (%w): %s", dir, err, remedy)
		}
		dir = filepath.Dir(dir)
	}
}
