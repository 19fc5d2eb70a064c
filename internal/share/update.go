package share

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"pathfinder/internal/dataset"
	"pathfinder/internal/parallel"
)

const (
	staging = ".pf-staging/"
	intent  = staging + "manifest"

	// unfinished is no Parquet file, so a plain reader fails rather than take
	// some of the shards for all.
	unfinished = "data/train-push-is-unfinished.parquet"

	transfers = 8 // at once
)

// update replaces the version in a place. Storage changes one file at a time, so:
//
//  1. What is missing is sent to the staging folder, named by its hash, where no
//     plain reader looks. This is the long part, and changes nothing in sight.
//  2. The old files that will go are copied there, where a pull finds them.
//  3. The new manifest is staged. From here, the next writer finishes the job.
//  4. All that goes is removed before any that comes is copied in, so two versions
//     are never in sight together. The manifest is written last.
//  5. The staging folder is emptied.
type update struct {
	place place
	old   *version                // with no files, in a new place
	sizes map[string]int64        // of the files in sight, by name
	sound map[string]dataset.File // the old version's files that are as it says, by name
	held  map[string]string       // a name among those, by hash

	mu     sync.Mutex       // guards the rest
	staged map[string]int64 // sizes, by hash
	moved  Moved
}

// Moved says how much of a result had to travel.
type Moved struct {
	Files int
	Bytes int64
}

// take locks a place until it is closed.
func take(ctx context.Context, p place, logf func(string, ...any)) error {
	return p.lock(ctx, sync.OnceFunc(func() { logf("Waiting for another pf that writes to %s.", p) }))
}

// begin starts on a place that is taken, by finishing any change that was cut off.
func begin(ctx context.Context, p place) (*update, error) {
	u := &update{place: p, staged: map[string]int64{}, sizes: map[string]int64{}, sound: map[string]dataset.File{}, held: map[string]string{}}
	var err error
	if u.old, err = readVersion(ctx, p, dataset.ManifestFile); errors.Is(err, fs.ErrNotExist) {
		u.old = &version{Manifest: &dataset.Manifest{}}
	} else if err != nil {
		return nil, err
	}
	for e, err := range p.list(ctx, staging) {
		if err != nil {
			return nil, err
		}
		if name := strings.TrimPrefix(e.name, staging); !strings.HasPrefix(name, lockPrefix) && e.name != intent {
			u.staged[name] = e.size
			if !p.sound(e.name, dataset.File{Hash: name, Size: e.size}) {
				u.staged[name] = -1 // to be sent again, or cleared
			}
		}
	}
	if next, err := readVersion(ctx, p, intent); err == nil {
		if err := u.apply(ctx, next); err != nil {
			return nil, err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return u, u.survey(ctx)
}

// survey finds what is in sight.
func (u *update) survey(ctx context.Context) error {
	for e, err := range u.place.list(ctx, "") {
		if err != nil {
			return err
		}
		if u.old.text == nil && !hidden(e.name) {
			return fmt.Errorf("%s holds other files, such as %s: choose a new or empty folder", u.place, e.name)
		}
		u.sizes[e.name] = e.size
	}
	return each(ctx, u.old.AllFiles(), func(_ context.Context, f dataset.File) error {
		if size, found := u.sizes[f.Name]; found && size == f.Size && u.place.sound(f.Name, f) {
			u.mu.Lock()
			defer u.mu.Unlock()
			u.sound[f.Name], u.held[f.Hash] = f, f.Name
		}
		return nil
	})
}

// claim reports whether the caller is the one to stage a file.
func (u *update) claim(f dataset.File) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	size, found := u.staged[f.Hash]
	u.staged[f.Hash] = f.Size
	return !found || size != f.Size
}

// send stages a file, unless the place has its content. It is safe for concurrent use.
func (u *update) send(ctx context.Context, f dataset.File, open func() (io.ReadCloser, error)) error {
	if u.held[f.Hash] != "" || !u.claim(f) {
		return nil
	}
	content, err := open()
	if err == nil {
		defer content.Close()
		err = u.place.put(ctx, staging+f.Hash, verifying(ctx, content, f))
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if err != nil {
		delete(u.staged, f.Hash)
		return err
	}
	u.moved = Moved{u.moved.Files + 1, u.moved.Bytes + f.Size}
	return nil
}

func (u *update) sendBytes(ctx context.Context, name string, content []byte) (dataset.File, error) {
	f := describe(name, content)
	return f, u.send(ctx, f, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil })
}

// commit shows a version whose files have all been sent.
func (u *update) commit(ctx context.Context, next *version) error {
	leaving := missingFrom(next, u.old)
	arriving := slices.DeleteFunc(next.AllFiles(), func(f dataset.File) bool { return u.sound[f.Name] == f })
	if len(arriving) == 0 && bytes.Equal(next.text, u.old.text) {
		return u.clear(ctx)
	}
	if err := u.checkOurs(slices.Concat(leaving, arriving)); err != nil {
		return err
	}
	err := each(ctx, slices.Concat(leaving, arriving), func(ctx context.Context, f dataset.File) error {
		if from := u.held[f.Hash]; from != "" && u.claim(f) {
			return u.place.copy(ctx, from, staging+f.Hash, f.Size)
		}
		return nil
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // the rest is short, and worse left undone
	if err := u.place.put(ctx, intent, bytes.NewReader(next.text)); err != nil {
		return err
	}
	if err := u.apply(ctx, next); err != nil {
		return err
	}
	return u.clear(ctx)
}

// checkOurs refuses to replace a file that someone has added or edited. Nobody
// edits a shard or the replies: those are damaged, and get mended.
func (u *update) checkOurs(files []dataset.File) error {
	mendable := map[string]bool{}
	for i, f := range u.old.AllFiles() {
		mendable[f.Name] = i < len(u.old.Shards) || path.Dir(f.Name) == repliesFolder
	}
	for _, f := range files {
		_, there := u.sizes[f.Name]
		if _, sound := u.sound[f.Name]; there && !sound && !mendable[f.Name] {
			return fmt.Errorf("%s/%s is not as pf left it, and would be lost: move or delete it first", u.place, f.Name)
		}
	}
	return nil
}

// apply is step 4. It may have been begun before.
func (u *update) apply(ctx context.Context, next *version) error {
	leaving := missingFrom(next, u.old)
	arriving := slices.DeleteFunc(next.AllFiles(), func(f dataset.File) bool { _, staged := u.staged[f.Hash]; return !staged })
	steps := []func() error{
		func() error {
			if len(next.Shards) == 0 || slices.Equal(next.Shards, u.old.Shards) {
				return nil
			}
			return u.place.put(ctx, unfinished, strings.NewReader("A push is under way here, or was cut off. The next one finishes it.\n"))
		},
		func() error {
			return each(ctx, leaving, func(ctx context.Context, f dataset.File) error { return u.place.remove(ctx, f.Name) })
		},
		func() error {
			return each(ctx, arriving, func(ctx context.Context, f dataset.File) error {
				return u.place.copy(ctx, staging+f.Hash, f.Name, f.Size)
			})
		},
		func() error { return u.place.remove(ctx, unfinished) },
		func() error { return u.place.put(ctx, dataset.ManifestFile, bytes.NewReader(next.text)) },
		func() error { return u.place.remove(ctx, intent) },
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	u.old = next
	return nil
}

func (u *update) clear(ctx context.Context) error {
	return each(ctx, slices.Collect(maps.Keys(u.staged)), func(ctx context.Context, name string) error {
		return u.place.remove(ctx, staging+name)
	})
}

// missingFrom lists the files of b that a does not have, by name and content.
func missingFrom(a, b *version) []dataset.File {
	has := map[dataset.File]bool{}
	for _, f := range a.AllFiles() {
		has[f] = true
	}
	return slices.DeleteFunc(b.AllFiles(), func(f dataset.File) bool { return has[f] })
}

// each does several things at once, and stops at the first error.
func each[T any](ctx context.Context, all []T, do func(context.Context, T) error) error {
	return parallel.Each(ctx, len(all), transfers, func(ctx context.Context, i int) error { return do(ctx, all[i]) })
}
