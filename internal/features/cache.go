package features

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

// Folder is where the cache lies in a store. Any of it may be deleted at any time.
const Folder = "features"

// cache keeps the features that were used last, a file for each image: its rows, then
// their checksum. Processes can share it, since a file appears whole by a rename, and
// one that is missing or damaged is only computed again.
type cache struct {
	dir   string
	limit int64
	room  int64 // what may be written before the next trim
}

// A trim leaves this share of the limit free.
const slack = 16

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// hash makes a key.
func hash(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (c *cache) path(key string) string {
	return filepath.Join(c.dir, key[:2], key)
}

// get returns nil unless there is a sound entry of that size.
func (c *cache) get(key string, size int) []byte {
	data, err := os.ReadFile(c.path(key))
	if err != nil || len(data) != size+crc32.Size || crc32.Checksum(data[:size], castagnoli) != binary.LittleEndian.Uint32(data[size:]) {
		return nil
	}
	_ = os.Chtimes(c.path(key), time.Time{}, time.Now()) // at worst, it is dropped early
	return data[:size]
}

func (c *cache) put(key string, rows []byte) error {
	data := binary.LittleEndian.AppendUint32(slices.Clip(rows), crc32.Checksum(rows, castagnoli))
	size := int64(len(data))
	if size > c.limit {
		return nil
	}
	if size > c.room {
		c.room = max(size, c.limit/slack)
		c.trim(c.limit - c.room)
	}
	c.room -= size
	if err := os.MkdirAll(filepath.Dir(c.path(key)), 0o777); err != nil {
		return err
	}
	err := renameio.WriteFile(c.path(key), data, 0o666, renameio.WithTempDir(filepath.Dir(c.path(key))))
	if errors.Is(err, fs.ErrNotExist) { // another process dropped it already
		return nil
	}
	return err
}

// trim deletes the files that were used longest ago, until the rest hold at most
// keep bytes. Another process may be doing the same, so a missing file is no error.
func (c *cache) trim(keep int64) {
	type entry struct {
		path string
		fs.FileInfo
	}
	var entries []entry
	_ = filepath.Walk(c.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			entries = append(entries, entry{path, info})
		}
		return nil
	})
	slices.SortFunc(entries, func(a, b entry) int { return b.ModTime().Compare(a.ModTime()) })
	for _, e := range entries {
		if keep -= e.Size(); keep < 0 {
			_ = os.Remove(e.path)
		}
	}
}
