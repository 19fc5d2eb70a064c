// Package picture reads the images that rows carry, and keeps each of them once,
// as a PNG or JPEG file that holds upright 8-bit pixels and nothing else.
package picture

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
)

// Folder is where the images lie in a store.
const Folder = "images"

var namePattern = regexp.MustCompile(`^[0-9a-f]{64}\.(png|jpg)$`)

// IsName reports whether s has the form of a name that Add returns.
func IsName(s string) bool { return namePattern.MatchString(s) }

func nameOf(clean []byte) string {
	if hasAt(clean, 0, jpegMagic) {
		return fmt.Sprintf("%x.jpg", sha256.Sum256(clean))
	}
	return fmt.Sprintf("%x.png", sha256.Sum256(clean))
}

// NameFor returns the name that [Library.Add] would give, and stores nothing.
func NameFor(data []byte) (string, error) {
	clean, err := Clean(data)
	if err != nil {
		return "", err
	}
	return nameOf(clean), nil
}

// MediaType is that of the stored file with a name.
func MediaType(name string) string {
	if filepath.Ext(name) == ".jpg" {
		return "image/jpeg"
	}
	return "image/png"
}

// Library is the images of a store. It is safe for concurrent use.
type Library struct{ store, trial string }

// In returns the library of a store.
func In(storeDir string) Library { return Library{store: storeDir} }

// WithTrial returns a library that puts new images in dir, and leaves the store as it
// is. An empty dir changes nothing.
func (l Library) WithTrial(dir string) Library { return Library{l.store, dir} }

// addition is a file that this process has been given, for many rows may share one.
type addition struct {
	sync.Mutex
	name string
	err  error
}

var additions sync.Map // by the hash of the file as it was given

// Add stores the pixels of an image file and returns their name, <sha256>.png or
// <sha256>.jpg. The bytes of a stored file give its name again.
func (l Library) Add(data []byte) (string, error) {
	found, _ := additions.LoadOrStore(sha256.Sum256(data), new(addition))
	a := found.(*addition)
	a.Lock()
	defer a.Unlock()
	if a.err != nil || l.whole(a.name) {
		return a.name, a.err
	}
	var clean []byte
	if clean, a.err = Clean(data); a.err != nil {
		return "", a.err
	}
	if a.name = nameOf(clean); l.whole(a.name) {
		return a.name, nil
	}
	return a.name, l.write(a.name, clean)
}

func (l Library) whole(name string) bool {
	_, err := l.Bytes(name)
	return err == nil
}

// AddFile is Add for a file, which it does not read if it is over the limit.
func (l Library) AddFile(path string) (string, error) {
	data, err := ReadFile(path)
	if err != nil {
		return "", err
	}
	return l.Add(data)
}

// write does not wait for the disk, which would take longer than all else. What a
// power cut spoils is found by its size or its hash, and is made again from its source.
func (l Library) write(name string, data []byte) error {
	dir, scratch := cmp.Or(l.trial, filepath.Join(l.store, Folder)), cmp.Or(l.trial, filepath.Join(l.store, "tmp"))
	if err := errors.Join(os.MkdirAll(dir, 0o777), os.MkdirAll(scratch, 0o777)); err != nil {
		return err
	}
	unfinished := filepath.Join(scratch, rand.Text())
	if err := os.WriteFile(unfinished, data, 0o666); err != nil {
		return errors.Join(err, os.RemoveAll(unfinished))
	}
	return os.Rename(unfinished, filepath.Join(dir, name))
}

// find returns where a stored file lies, and its size.
func (l Library) find(name string) (path string, size int64, err error) {
	if !IsName(name) {
		return "", 0, fmt.Errorf("%q is not the name of a stored image", name)
	}
	stored := filepath.Join(l.store, Folder)
	for _, dir := range []string{cmp.Or(l.trial, stored), stored} {
		path = filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil {
			return path, info.Size(), nil
		}
	}
	return "", 0, fmt.Errorf("image %s: %w; name the store that the rows were made with, or run their pipeline again", path, fs.ErrNotExist)
}

// FileSize is the length of a stored file, or 0 if there is none.
func (l Library) FileSize(name string) int64 {
	_, size, _ := l.find(name)
	return size
}

// Bytes returns a stored file. One that no longer fits its name is set aside, so that the next run makes it again.
func (l Library) Bytes(name string) ([]byte, error) {
	path, _, err := l.find(name)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err == nil && nameOf(data) != name {
		_ = os.Rename(path, path+".damaged") // a store that is read-only keeps it, and says so again
		return nil, fmt.Errorf("%s is damaged; run again to rebuild it", path)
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
	path, _, err := l.find(name)
	if err != nil {
		return 0, 0, err
	}
	f, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer f.Close()
	config, _, err := image.DecodeConfig(f)
	if err != nil {
		_, damage := l.Bytes(name)
		return 0, 0, cmp.Or(damage, err)
	}
	return config.Width, config.Height, nil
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
	if data, err = l.Bytes(name); err != nil || max(width, height) <= longSide {
		return data, MediaType(name), err
	}
	width, height = Fit(width, height, longSide)
	data, err = withPixels(data, func(r raster) ([]byte, error) {
		if r = r.resize(width, height, Lanczos); hasAt(data, 0, pngMagic) {
			return r.png(), nil
		}
		var file bytes.Buffer
		err := jpeg.Encode(&file, r.image(), &jpeg.Options{Quality: 92})
		return file.Bytes(), err
	})
	return data, MediaType(name), err
}
