package share

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gocloud.dev/blob/memblob"

	"pathfinder/internal/dataset"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func quiet(string, ...any) {}

type testRow struct {
	ID     string   `json:"id"`
	Source string   `json:"source"`
	Images []string `json:"images"`
}

// result writes a stage's folder, with its shards or else its files.
func result(t *testing.T, shards [][]testRow, files map[string]string) string {
	dir, m := t.TempDir(), dataset.Manifest{Format: dataset.ManifestFormat}
	write := func(name string, content []byte) dataset.File {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o666))
		return dataset.File{Name: name, Hash: describe(name, content).Hash}
	}
	for i, rows := range shards {
		m.Shards = append(m.Shards, write(fmt.Sprintf("part-%d.parquet", i), must(dataset.Marshal(dataset.Encode(rows)))))
		m.Rows += len(rows)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		m.Files = append(m.Files, write(name, []byte(files[name])))
	}
	write(dataset.ManifestFile, must(dataset.IndentedJSON(m)))
	return dir
}

// rows writes a data set with a shard of one row for each letter.
func rows(t *testing.T, ids string) string {
	var shards [][]testRow
	for _, id := range ids {
		shards = append(shards, []testRow{{ID: string(id)}})
	}
	return result(t, shards, nil)
}

// places returns an empty one of each kind. Each call of open is another writer's.
func places(t *testing.T) map[string]func() (open func() place) {
	return map[string]func() func() place{
		"folder": func() func() place {
			dir := t.TempDir()
			return func() place { return must(openFolder(dir, true)) }
		},
		"bucket": func() func() place {
			blobs := memblob.OpenBucket(nil)
			return func() place { return unclosed{&bucket{blobs: blobs, name: "b", prefix: "p/"}} }
		},
	}
}

type unclosed struct{ *bucket }

func (u unclosed) Close() error {
	if u.lease == nil {
		return nil
	}
	return u.lease.release()
}

func pushTo(ctx context.Context, dir string, to place) (Done, error) {
	defer to.Close()
	if err := take(ctx, to, quiet); err != nil {
		return Done{}, err
	}
	return (&pusher{dir: dir, result: must(ReadResult(dir))}).push(ctx, to)
}

// contents is what a place has under a prefix.
func contents(t *testing.T, p place, prefix string) map[string]string {
	all := map[string]string{}
	for e, err := range p.list(t.Context(), prefix) {
		if errors.Is(err, fs.ErrNotExist) {
			break
		}
		check(t, err)
		file := must(p.open(t.Context(), e.name))
		all[e.name] = string(must(io.ReadAll(file)))
		check(t, file.Close())
	}
	return all
}

// pushed is what a push of dir leaves in an empty place.
func pushed(t *testing.T, dir string) map[string]string {
	open := places(t)["bucket"]()
	must(pushTo(t.Context(), dir, open()))
	return contents(t, open(), "")
}

// pulled is what a pull gets.
func pulled(t *testing.T, from place) map[string]string {
	to := places(t)["bucket"]()()
	_, err := pull(t.Context(), from, to, must(readVersion(t.Context(), from, dataset.ManifestFile)))
	check(t, err)
	return contents(t, to, "")
}

// failing is a place whose connection is lost after so many changes.
type failing struct {
	place
	left *atomic.Int64
}

var errCut = errors.New("cut off")

// changing keeps a failure from cancelling the changes that were let through before it.
var changing sync.Mutex

func (f failing) change(do func() error) error {
	changing.Lock()
	defer changing.Unlock()
	if f.left.Add(-1) < 0 {
		return errCut
	}
	return do()
}

func (f failing) put(ctx context.Context, name string, content io.Reader) error {
	return f.change(func() error { return f.place.put(ctx, name, content) })
}

func (f failing) copy(ctx context.Context, from, to string, size int64) error {
	return f.change(func() error { return f.place.copy(ctx, from, to, size) })
}

func (f failing) remove(ctx context.Context, name string) error {
	return f.change(func() error { return f.place.remove(ctx, name) })
}
