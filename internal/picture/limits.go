package picture

import (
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
	MaxSide   = 65535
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
	case max(width, height) > MaxSide:
		return bad("the image has %d×%d pixels, and the limit for a side is %d", width, height, MaxSide)
	}
	return nil
}

// ReadFile reads an image file, unless it is over MaxBytes or no regular file.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe would wait for ever
		return nil, bad("it is not a file")
	}
	if err := checkBytes(info.Size()); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// decoding bounds the pixels being worked on, whatever the number of callers.
var decoding = semaphore.NewWeighted(2 * MaxPixels)

func reserve(pixels int) (release func()) {
	weight := int64(min(pixels, MaxPixels))
	_ = decoding.Acquire(context.Background(), weight) // only a context makes it fail
	return func() { decoding.Release(weight) }
}
