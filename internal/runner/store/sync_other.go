//go:build !linux

package store

import (
	"errors"
	"os"
)

// Only Linux has a call that waits for a whole file system.
const syncsTogether = false

func syncFileSystem(*os.File) error { return errors.ErrUnsupported }
