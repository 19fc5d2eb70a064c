package safetensors

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Release stops t's pages from counting as this process's memory. t stays valid, and
// is read from the file again if it is used. A tensor that is not f's is left alone.
func (f *File) Release(t Tensor) {
	for _, mapping := range f.mappings {
		start := uintptr(unsafe.Pointer(unsafe.SliceData(t.Data))) - uintptr(unsafe.Pointer(&mapping[0]))
		if start < uintptr(len(mapping)) {
			from := int(start)
			_ = unix.Madvise(mapping[from-from%os.Getpagesize():from+len(t.Data)], unix.MADV_DONTNEED) // only advice
		}
	}
}
