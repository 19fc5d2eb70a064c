// Package picture reads the images that rows carry, and keeps each of them once,
// as a PNG or JPEG file that holds upright 8-bit pixels and nothing else.
package picture

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"
)

// Folder is where the images lie in a store.
const Folder = "images"

var namePattern = regexp.MustCompile(`^[0-9a-f]{64}\.(png|jpg)$`)

// IsName reports whether s has the form of a name that Add returns.
func IsName(s string) bool { return namePattern.MatchString(s) }

// Library is the images of a store. It is safe for concurrent use.
type Library struct{ dir string }

// In returns the library of a store.
func In(storeDir string) Library { return Library{filepath.Join(storeDir, Folder)} }

// Add stores the pixels of an image file and returns their name, <sha256>.png or
// <sha256>.jpg. The bytes of a stored file give its name again.
func (l Library) Add(data []byte) (string, error) {
	clean, err := Clean(data)
	if err != nil {
		return "", err
	}
	name := nameOf(clean)
	if _, err := l.Bytes(name); err == nil {
		return name, nil
	}
	if err := os.MkdirAll(l.dir, 0o777); err != nil {
		return "", err
	}
	return name, renameio.WriteFile(filepath.Join(l.dir, name), clean, 0o666)
}

// AddFile is Add for a file, which it does not read if it is over the limit.
func (l Library) AddFile(path string) (string, error) {
	data, err := ReadFile(path)
	if err != nil {
		return "", err
	}
	return l.Add(data)
}

func nameOf(clean []byte) string {
	if formatOf(clean) == jpegFormat {
		return fmt.Sprintf("%x.jpg", sha256.Sum256(clean))
	}
	return fmt.Sprintf("%x.png", sha256.Sum256(clean))
}

// MediaType is that of the stored file with a name.
func MediaType(name string) string {
	if filepath.Ext(name) == ".jpg" {
		return "image/jpeg"
	}
	return "image/png"
}

func (l Library) open(name string) (*os.File, error) {
	if !IsName(name) {
		return nil, fmt.Errorf("%q is not the name of a stored image", name)
	}
	f, err := os.Open(filepath.Join(l.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("image %s is not in %s: name the store that the rows were made with: %w", name, l.dir, fs.ErrNotExist)
	}
	return f, err
}

// Bytes returns a stored file, checked against its name.
func (l Library) Bytes(name string) ([]byte, error) {
	f, err := l.open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := readAll(f)
	if err == nil && nameOf(data) != name {
		return nil, fmt.Errorf("%s is damaged: run the pipeline again", f.Name())
	}
	return data, err
}

// Image decodes a stored file.
func (l Library) Image(name string) (*image.NRGBA, error) {
	data, err := l.Bytes(name)
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// Size returns the width and height of a stored image from its header.
func (l Library) Size(name string) (width, height int, err error) {
	f, err := l.open(name)
	if err != nil {
		return 0, 0, err
	}
	defer f.Close()
	config, _, err := image.DecodeConfig(f)
	return config.Width, config.Height, err
}

// Fit scales a size down, never up, so that neither side is over longSide.
func Fit(width, height, longSide int) (int, int) {
	long := max(width, height)
	if long <= longSide {
		return width, height
	}
	return max(1, (width*longSide+long/2)/long), max(1, (height*longSide+long/2)/long)
}

// Scaled returns a file, in the stored one's format, of the size that Fit gives.
func (l Library) Scaled(name string, longSide int) (data []byte, mediaType string, err error) {
	width, height, err := l.Size(name)
	if err != nil {
		return nil, "", err
	}
	data, err = l.Bytes(name)
	if err != nil || max(width, height) <= longSide {
		return data, MediaType(name), err
	}
	defer reserve(width * height)()
	full, err := decode(data)
	if err != nil {
		return nil, "", err
	}
	width, height = Fit(width, height, longSide)
	data, err = full.resize(width, height, Lanczos).encode(formatOf(data))
	return data, MediaType(name), err
}
