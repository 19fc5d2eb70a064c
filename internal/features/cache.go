package features

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"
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
}

// tallyName is the file that says how many bytes the entries hold, at most. Writers
// take turns by its lock, so the limit holds however many they are.
const tallyName = "bytes"

// A trim leaves this share of the limit free.
const slack = 16

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// hash makes a key.
func hash(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (c cache) path(key string) string {
	return filepath.Join(c.dir, key[:2], key)
}

// get returns nil unless there is a sound entry of that size.
func (c cache) get(key string, size int) []byte {
	data, err := os.ReadFile(c.path(key))
	if err != nil || len(data) != size+crc32.Size || crc32.Checksum(data[:size], castagnoli) != binary.LittleEndian.Uint32(data[size:]) {
		return nil
	}
	_ = os.Chtimes(c.path(key), time.Time{}, time.Now()) // at worst, it is dropped early
	return data[:size]
}

func (c cache) put(key string, rows []byte) error {
	data := binary.LittleEndian.AppendUint32(slices.Clip(rows), crc32.Checksum(rows, castagnoli))
	size, path, tally := int64(len(data)), c.path(key), filepath.Join(c.dir, tallyName)
	if size > c.limit {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	lock := flock.New(tally, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	text, _ := os.ReadFile(tally) // without one, the entries are counted
	held, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || held > c.limit-size {
		held = c.trim(c.limit - max(size, c.limit/slack))
	}
	if err := os.WriteFile(tally, strconv.AppendInt(nil, held+size, 10), 0o666); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(filepath.Dir(path)))
}

// trim deletes the entries that were used longest ago, until the rest hold at most
// keep bytes, and returns what they do hold.
func (c cache) trim(keep int64) (held int64) {
	type entry struct {
		path string
		fs.FileInfo
	}
	var entries []entry
	_ = filepath.Walk(c.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && info.Name() != tallyName {
			entries = append(entries, entry{path, info})
		}
		return nil
	})
	slices.SortFunc(entries, func(a, b entry) int { return b.ModTime().Compare(a.ModTime()) })
	for _, e := range entries {
		if keep -= e.Size(); keep >= 0 || os.Remove(e.path) != nil {
			held += e.Size()
		}
	}
	return held
}
