package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/semaphore"
)

// The limits of an image, which are checked before it is decoded.
const (
	MaxBytes  = 256 << 20
	MaxPixels = 8192 * 8192
)

// ErrBad is wrapped by every error that is the image's fault and not the machine's.
var ErrBad = errors.New("bad image")

type badImage string

func (e badImage) Error() string { return string(e) }
func (badImage) Unwrap() error   { return ErrBad }

func bad(format string, args ...any) error { return badImage(fmt.Sprintf(format, args...)) }

func checkBytes(size int64) error {
	if size > MaxBytes {
		return bad("the file has %d MiB, and the limit is %d", (size+1<<20-1)>>20, MaxBytes>>20)
	}
	return nil
}

func checkPixels(width, height int) error {
	switch {
	case width <= 0 || height <= 0:
		return bad("the image has no pixels")
	case width > MaxPixels/height:
		return bad("the image has %d×%d pixels, and the limit is %d (8192×8192)", width, height, MaxPixels)
	}
	return nil
}

// ReadFile reads an image file, unless it is over MaxBytes or no regular file.
func ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, bad("it is not a file") // and opening a pipe would wait for ever
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return readAll(f)
}

func readAll(f *os.File) ([]byte, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if err := checkBytes(info.Size()); err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(f)
	return data.Bytes(), err
}

// decoding bounds the pixels being worked on, whatever the number of callers.
var decoding = semaphore.NewWeighted(2 * MaxPixels)

func reserve(pixels int) (release func()) {
	weight := int64(min(pixels, MaxPixels))
	_ = decoding.Acquire(context.Background(), weight) // only a context makes it fail
	return func() { decoding.Release(weight) }
}
