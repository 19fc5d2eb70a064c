package store

import (
	"os"

	"golang.org/x/sys/unix"
)

const syncsTogether = true

func syncFileSystem(of *os.File) error {
	return os.NewSyscallError("syncfs", unix.Syncfs(int(of.Fd())))
}
