// Package files finds a source's data files and images: in folders, in zip
// archives and on the Hub.
package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"pathfinder/internal/hub"
)

// Tree is a set of files, named with forward slashes. It is safe for concurrent use.
type Tree interface {
	// Glob lists the files that match a pattern, in order. ** spans folders.
	Glob(pattern string) ([]string, error)
	// Size fails with fs.ErrNotExist unless name is a file.
	Size(name string) (int64, error)
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	// Identify returns what changes when a file does. It downloads nothing.
	Identify(name string) (string, error)
}

// Hash names the content of a local file.
type Hash func(path string) (string, error)

// folder is a local folder.
type folder struct {
	dir      string
	hash     Hash
	confined bool // no name, and no link, may lead out of it
}

func (f folder) Glob(pattern string) ([]string, error) {
	names, err := doublestar.Glob(os.DirFS(f.dir), pattern, doublestar.WithFilesOnly(), doublestar.WithFailOnIOErrors())
	slices.Sort(names)
	return names, err
}

func (f folder) stat(name string) (fs.FileInfo, error) {
	if !f.confined {
		return os.Stat(filepath.Join(f.dir, name))
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(name)
}

func (f folder) Size(name string) (int64, error) {
	info, err := f.stat(name)
	switch {
	case err != nil:
		return 0, err
	case info.IsDir():
		return 0, fs.ErrNotExist
	case !info.Mode().IsRegular():
		return 0, errors.New("it is not a regular file")
	}
	return info.Size(), nil
}

func (f folder) Open(_ context.Context, name string) (io.ReadCloser, error) {
	if f.confined {
		return os.OpenInRoot(f.dir, name)
	}
	return os.Open(filepath.Join(f.dir, name))
}

func (f folder) Identify(name string) (string, error) { return f.hash(filepath.Join(f.dir, name)) }

// listing is the sizes of files that are all known up front.
type listing map[string]int64

func (l listing) Glob(pattern string) ([]string, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, doublestar.ErrBadPattern
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l)), func(name string) bool { return !doublestar.MatchUnvalidated(pattern, name) }), nil
}

func (l listing) Size(name string) (int64, error) {
	size, ok := l[name]
	if !ok {
		return 0, fs.ErrNotExist
	}
	return size, nil
}

// repository is a data set on the Hub. A file is downloaded when it is opened.
type repository struct {
	listing
	*hub.Dataset
}

func (r repository) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	path, err := r.Fetch(ctx, name)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

func (r repository) Identify(string) (string, error) { return r.Commit, nil }
