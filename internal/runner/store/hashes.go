package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"

	"pathfinder/internal/dataset"
)

// settleTime covers the coarsest clock of a file system. A file that is younger
// could change again and keep its time, so its hash is not remembered.
const settleTime = 2 * time.Second

const (
	minQuickBytes = 4 << 20
	quickPrefix   = "xxh128:"
)

// Hashes hashes files, and reads none again while it looks unchanged.
type Hashes struct {
	path string

	mu      sync.Mutex // guards known and changed
	known   map[string]remembered
	changed bool
}

type remembered struct {
	Stamp stamp  `json:"stamp"`
	Hash  string `json:"hash"`
}

// stamp is a file's size, time and inode.
type stamp [3]int64

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), int64(info.Sys().(*syscall.Stat_t).Ino)}
}

func loadHashes(path string) *Hashes {
	h := &Hashes{path: path}
	data, _ := os.ReadFile(path) // without it, files are only read once more
	if json.Unmarshal(data, &h.known) != nil || h.known == nil {
		h.known = map[string]remembered{}
	}
	return h
}

func (h *Hashes) save(write func(path string, data []byte) error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.changed {
		return nil
	}
	data, err := json.Marshal(h.known)
	if err != nil {
		return err
	}
	return write(h.path, data)
}

// Note remembers the hash of a file that this program has just written.
func (h *Hashes) Note(path, hash string) {
	if info, err := os.Stat(path); err == nil {
		h.remember(path, info, hash)
	}
}

// Distrust makes the next question about any file read it.
func (h *Hashes) Distrust() { h.forget(func(string) bool { return true }) }

func (h *Hashes) forgetMissing() {
	h.forget(func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

func (h *Hashes) forget(should func(path string) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.known, func(path string, _ remembered) bool { return should(path) })
	h.changed = true
}

func (h *Hashes) remember(path string, info fs.FileInfo, hash string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.known[path], h.changed = remembered{stampOf(info), hash}, true
}

// Matches reports whether a file exists and has the given hash.
func (h *Hashes) Matches(path, hash string) bool {
	found, err := h.file(path)
	return err == nil && found == hash
}

// Hash names the content of a file or folder.
func (h *Hashes) Hash(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return h.file(path)
	}
	files, err := h.Tree(path)
	return dataset.Hash(files).String(), err
}

// Tree lists the files under dir in order, hidden ones aside.
func (h *Hashes) Tree(dir string) ([]dataset.File, error) {
	var files []dataset.File
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || entry.IsDir() {
			return nil
		}
		hash, err := h.file(filepath.Join(dir, name))
		files = append(files, dataset.File{Name: name, Hash: hash})
		return err
	})
	return files, err
}

// Fingerprint names a file's content for a key. For a large file it is not a SHA-256,
// for which a whole run would have to wait.
func (h *Hashes) Fingerprint(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() < minQuickBytes {
		return h.Hash(path)
	}
	return h.sum(path, quickPrefix, func() hash.Hash { return xxh3.New128() })
}

func (h *Hashes) file(path string) (string, error) { return h.sum(path, "", sha256.New) }

func (h *Hashes) sum(path, prefix string, fresh func() hash.Hash) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file", path)
	}
	h.mu.Lock()
	known, ok := h.known[path]
	h.mu.Unlock()
	if ok && known.Stamp == stampOf(info) && strings.HasPrefix(known.Hash, quickPrefix) == (prefix == quickPrefix) {
		return known.Hash, nil
	}

	settled := time.Since(info.ModTime()).Abs() > settleTime
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := fresh()
	if _, err := io.Copy(sum, f); err != nil {
		return "", err
	}
	found := prefix + hex.EncodeToString(sum.Sum(nil))
	if settled {
		h.remember(path, info, found)
	}
	return found, nil
}
