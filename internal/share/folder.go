package share

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stored"
)

const folderLock = staging + lockPrefix

// folder is a place on a disk. No name or link leads out of it.
type folder struct {
	root *os.Root
	held *flock.Flock
}

func openFolder(dir string, writing bool) (place, error) {
	if writing {
		if err := cmp.Or(stored.Writable(dir, "name another folder"), os.MkdirAll(dir, 0o777)); err != nil {
			return nil, err
		}
	}
	root, err := os.OpenRoot(dir)
	return &folder{root: root}, err
}

func (f *folder) String() string { return f.root.Name() }

// lock starts over if the last holder has deleted the file that it waited on.
func (f *folder) lock(ctx context.Context, waiting func()) error {
	for ctx.Err() == nil {
		if err := f.root.MkdirAll(staging, 0o777); err != nil {
			return err
		}
		lock := flock.New(filepath.Join(f.root.Name(), folderLock), flock.SetPermissions(0o666))
		locked, err := lock.TryLock()
		if !locked && err == nil {
			waiting()
			_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		ours, _ := lock.Stat()
		if named, err := os.Stat(lock.Path()); err == nil && lock.Locked() && os.SameFile(ours, named) {
			f.held = lock
			return nil
		}
		_ = lock.Unlock()
	}
	return ctx.Err()
}

func (f *folder) Close() (err error) {
	if f.held != nil {
		err = errors.Join(f.remove(context.Background(), folderLock), f.held.Unlock())
	}
	return errors.Join(err, f.root.Close())
}

func (f *folder) list(_ context.Context, prefix string) iter.Seq2[entry, error] {
	start := path.Clean(prefix)
	return func(yield func(entry, error) bool) {
		err := fs.WalkDir(f.root.FS(), start, func(name string, d fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if d.IsDir() {
				if name != start && strings.HasPrefix(d.Name(), ".") {
					return fs.SkipDir
				}
				return nil
			}
			info, err := d.Info()
			if err == nil && !yield(entry{name, info.Size(), info.ModTime()}, nil) {
				return fs.SkipAll
			}
			return err
		})
		if err != nil {
			yield(entry{}, err)
		}
	}
}

func (f *folder) open(_ context.Context, name string) (io.ReadCloser, error) {
	return f.root.Open(name)
}

func (f *folder) sound(name string, want dataset.File) bool {
	file, err := f.root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, verifying(context.Background(), file, want))
	return err == nil
}

// replace has create make a file under a new name, and then renames it.
func (f *folder) replace(name string, create func(temporary string) error) error {
	temporary := staging + rand.Text()
	defer func() { _ = f.root.Remove(temporary) }() // a rename onto a link to the same file leaves both
	if err := errors.Join(create(temporary), f.root.MkdirAll(path.Dir(name), 0o777)); err != nil {
		return err
	}
	return f.root.Rename(temporary, name)
}

func (f *folder) put(_ context.Context, name string, content io.Reader) error {
	return f.replace(name, func(temporary string) error {
		file, err := f.root.Create(temporary)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Sync(), file.Close())
	})
}

func (f *folder) copy(ctx context.Context, from, to string, _ int64) error {
	if f.replace(to, func(temporary string) error { return f.root.Link(from, temporary) }) == nil {
		return nil
	}
	file, err := f.root.Open(from) // a USB stick has no links
	if err != nil {
		return err
	}
	defer file.Close()
	return f.put(ctx, to, file)
}

// remove also removes the folders that it leaves empty.
func (f *folder) remove(_ context.Context, name string) error {
	if err := f.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for dir := path.Dir(name); dir != "." && f.root.Remove(dir) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}
