package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// The usual places of images, beside a data file.
var (
	imageFolders    = []string{"images", "imgs", "figures"}
	imageArchives   = "{images,imgs,figures}*.zip"
	imageExtensions = []string{".jpg", ".png", ".jpeg"}
)

// ErrMissing is wrapped by the error for an image that is nowhere on its shelf.
var ErrMissing = errors.New("it is not in the image folder")

// Refusal is the error for a path that leads to no image which may be read. Its
// text names no local folder.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

// Refuse returns a Refusal.
func Refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

var errOutside = Refuse("it is outside the image folder: set image_root to a folder that holds it")

// Shelf is where the images of a data file may lie. No path leads out of it. It is
// safe for concurrent use.
type Shelf struct {
	tree  Tree
	bases []string // the folders within the tree from which a path may count
	zips  []func(ctx context.Context) (*archive, error)

	mu     sync.Mutex // guards opened
	opened []*archive
}

// Beside returns the shelf of the data files in one of the location's folders:
// that folder, or all of a Hub data set or an archive.
func (l Location) Beside(dir string) (*Shelf, error) {
	switch tree := l.Tree.(type) {
	case folder:
		tree.dir, tree.confined = filepath.Join(tree.dir, dir), true
		return newShelf(tree, imageArchives, ".")
	case *archive:
		return newShelf(tree, "", dir, ".", tree.top)
	default:
		return newShelf(tree, "**/*.zip", dir, ".")
	}
}

// Shelf returns the location as one: it is a folder, or one or more zip archives.
func (l Location) Shelf() (s *Shelf, err error) {
	tree, local := l.Tree.(folder)
	switch {
	case isArchive(l.Name):
		if s, err = newShelf(l.Tree, l.Name); err == nil && len(s.zips) == 0 {
			return nil, fs.ErrNotExist
		}
		return s, err
	case local && l.Name != "":
		return nil, errors.New("it is neither a folder nor a zip archive")
	case local:
		tree.confined = true
		return newShelf(tree, imageArchives, ".")
	default:
		return newShelf(l.Tree, path.Join(l.Name, "**/*.zip"), l.Name)
	}
}

func newShelf(tree Tree, archives string, bases ...string) (*Shelf, error) {
	s := &Shelf{tree: tree, bases: slices.Compact(bases)}
	if archives == "" {
		return s, nil
	}
	names, err := tree.Glob(archives)
	for _, name := range names {
		var (
			once    sync.Once
			a       *archive
			openErr error
		)
		s.zips = append(s.zips, func(ctx context.Context) (*archive, error) {
			once.Do(func() {
				if a, openErr = openArchive(ctx, tree, name); openErr == nil {
					s.mu.Lock()
					defer s.mu.Unlock()
					s.opened = append(s.opened, a)
				}
			})
			return a, openErr
		})
	}
	return s, err
}

// Close releases the archives.
func (s *Shelf) Close() (err error) {
	for _, a := range s.opened {
		err = errors.Join(err, a.Close())
	}
	return err
}

// Entry is a file on a shelf.
type Entry struct {
	tree Tree
	name string
	Size int64
}

// Identify returns what changes when the file does.
func (e Entry) Identify() (string, error) {
	identity, err := e.tree.Identify(e.name)
	return e.name + " " + identity, refuseIfDenied(err)
}

// Read returns the file's first Size bytes.
func (e Entry) Read(ctx context.Context) ([]byte, error) {
	in, err := e.tree.Open(ctx, e.name)
	if err != nil {
		return nil, refuseIfDenied(err)
	}
	defer in.Close()
	data := make([]byte, e.Size+1) // so that an archive's reader meets the end, and checks its sum
	n, err := io.ReadFull(in, data)
	if int64(n) == e.Size && (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)) {
		return data[:n], nil
	}
	return nil, Refuse("it is damaged, or changed while it was read (%v)", bare(err))
}

func refuseIfDenied(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return Refusal{fs.ErrPermission}
	}
	return err
}

// bare leaves a path out of an error.
func bare(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// Find looks for the image that a data file names: as a file, and then in each
// archive, which is downloaded only when the search comes to it.
func (s *Shelf) Find(ctx context.Context, name string, folders []string) (Entry, error) {
	if f, local := s.tree.(folder); local && filepath.IsAbs(name) {
		if dir, err := filepath.Abs(f.dir); err == nil {
			name, _ = filepath.Rel(dir, name) // both are absolute
		}
	}
	if !filepath.IsLocal(name) {
		return Entry{}, errOutside
	}
	folders = slices.Concat([]string{"."}, folders, imageFolders)
	entry, err := search(s.tree, s.bases, folders, name)
	for _, open := range s.zips {
		if !errors.Is(err, ErrMissing) {
			break
		}
		a, openErr := open(ctx)
		if openErr != nil {
			return Entry{}, openErr
		}
		// An archive named images.zip may hold the folder, or only what is in it.
		if entry, err = search(a, []string{".", a.top}, folders, name); errors.Is(err, ErrMissing) {
			if top, rest, _ := strings.Cut(path.Clean(name), "/"); slices.Contains(folders, strings.ToLower(top)) {
				entry, err = search(a, []string{"."}, folders[:1], rest)
			}
		}
	}
	return entry, err
}

// spellings also covers a set that names its images with no extension, or with
// another than its download has.
func spellings(name string) []string {
	names, stem := []string{name}, name
	if slices.Contains(imageExtensions, strings.ToLower(path.Ext(name))) {
		stem = strings.TrimSuffix(name, path.Ext(name))
	}
	for _, extension := range imageExtensions {
		if stem+extension != name {
			names = append(names, stem+extension)
		}
	}
	return names
}

func search(tree Tree, bases, folders []string, name string) (Entry, error) {
	for _, name := range spellings(name) {
		for _, base := range bases {
			for _, folder := range folders {
				full := path.Join(base, folder, name)
				size, err := tree.Size(full)
				if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
					continue
				}
				if err != nil && strings.Contains(err.Error(), "escapes") { // os.Root has no error to compare with
					return Entry{}, errOutside
				}
				if err != nil {
					return Entry{}, Refusal{bare(err)}
				}
				return Entry{tree, full, size}, nil
			}
		}
	}
	return Entry{}, Refusal{ErrMissing}
}
