package hub

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// cache is one repository's folder in huggingface_hub's layout:
//
//	blobs/<hash>               a file's content, put there only once it is checked
//	snapshots/<commit>/<file>  a link to a blob
//	.no_exist/<commit>/<file>  says that the commit has no such file
//	refs/<revision>            the commit that a branch or tag last named
type cache struct {
	dir     string
	lockDir string
}

func newCache(root string, kind repoKind, name string) cache {
	folder := kind.folder + "--" + strings.ReplaceAll(name, "/", "--")
	return cache{dir: filepath.Join(root, folder), lockDir: filepath.Join(root, ".locks", folder)}
}

func (c cache) blob(hash string) string       { return filepath.Join(c.dir, "blobs", hash) }
func (c cache) snapshot(commit string) string { return filepath.Join(c.dir, "snapshots", commit) }
func (c cache) ref(revision string) string    { return filepath.Join(c.dir, "refs", revision) }

func (c cache) absence(commit, file string) string {
	return filepath.Join(c.dir, ".no_exist", commit, file)
}

// has is false for a link whose blob was deleted.
func (c cache) has(commit, file string) bool { return exists(filepath.Join(c.snapshot(commit), file)) }

func (c cache) knownAbsent(commit, file string) bool { return exists(c.absence(commit, file)) }

func (c cache) markAbsent(commit, file string) error { return writeFile(c.absence(commit, file), "") }

// readRef returns "" for a revision that the cache does not know.
func (c cache) readRef(revision string) string {
	content, _ := os.ReadFile(c.ref(revision))
	return commitPattern.FindString(strings.TrimSpace(string(content)))
}

func (c cache) writeRef(revision, commit string) error {
	if c.readRef(revision) == commit {
		return nil // the cache may be read-only
	}
	return writeFile(c.ref(revision), commit)
}

// link puts a blob in a snapshot. The link is relative, so the cache can be moved.
func (c cache) link(commit, file, hash string) error {
	path := filepath.Join(c.snapshot(commit), file)
	target, err := filepath.Rel(filepath.Dir(path), c.blob(hash))
	if err != nil {
		return err
	}
	if err := makeParent(path); err != nil {
		return err
	}
	return renameio.Symlink(target, path)
}

// lock waits until no other process, Python's included, is downloading the blob.
func (c cache) lock(ctx context.Context, hash string) (*flock.Flock, error) {
	path := filepath.Join(c.lockDir, hash+".lock")
	if err := makeParent(path); err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetPermissions(0o666))
	_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
	return lock, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// makeParent leaves the mode to the umask, since a team may share one cache.
func makeParent(path string) error { return os.MkdirAll(filepath.Dir(path), 0o777) }

func writeFile(path, content string) error {
	if err := makeParent(path); err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(content), 0o666)
}
