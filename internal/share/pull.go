package share

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"pathfinder/internal/dataset"
)

// fetchedFolder is where a store keeps what sources have fetched, until a sweep.
const fetchedFolder = "fetched"

// Done is what a push or a pull has left in place.
type Done struct {
	*dataset.Manifest
	Moved
}

// Pull makes dir a verified copy of what was pushed to an address.
func Pull(ctx context.Context, address, dir string, logf func(string, ...any)) (done Done, err error) {
	from, v, err := openPushed(ctx, address)
	if err != nil {
		return done, err
	}
	defer from.Close()
	to, err := openFolder(dir, true)
	if err != nil {
		return done, err
	}
	defer func() { err = cmp.Or(err, to.Close()) }()
	if err := take(ctx, to, logf); err != nil {
		return done, err
	}
	for {
		if done, err = pull(ctx, from, meter(to, logf), v); err == nil {
			return done, nil
		}
		// A push may have taken the files away.
		now, unread := readVersion(ctx, from, dataset.ManifestFile)
		if unread != nil || bytes.Equal(now.text, v.text) {
			return done, err
		}
		v = now
	}
}

func pull(ctx context.Context, from, to place, v *version) (Done, error) {
	u, err := begin(ctx, to)
	if err != nil {
		return Done{}, err
	}
	err = each(ctx, v.AllFiles(), func(ctx context.Context, f dataset.File) error {
		fetch := func(name string) error {
			return u.send(ctx, f, func() (io.ReadCloser, error) { return from.open(ctx, name) })
		}
		err := fetch(f.Name)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, dataset.ErrDamaged) {
			return err
		}
		switch {
		case fetch(staging+f.Hash) == nil: // where an unfinished push keeps it
			return nil
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("%s lacks %s, which its manifest names: its owner must push again", from, f.Name)
		}
		return fmt.Errorf("%s/%w; its owner must delete that file and push again", from, err)
	})
	if err == nil {
		err = u.commit(ctx, v)
	}
	return Done{v.Manifest, u.moved}, err
}

func openPushed(ctx context.Context, address string) (place, *version, error) {
	p, err := locate(ctx, address, false)
	if err != nil {
		return nil, nil, err
	}
	v, err := readVersion(ctx, p, dataset.ManifestFile)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s has no %s: no push to it has finished", p, dataset.ManifestFile)
	}
	if err != nil {
		return nil, nil, errors.Join(err, p.Close())
	}
	return p, v, nil
}

// Fetch pulls into a store's cache, and returns the folder.
func Fetch(ctx context.Context, address, storeDir string) (dir string, err error) {
	dir = filepath.Join(storeDir, fetchedFolder, dataset.Hash(address).String())
	_, err = Pull(ctx, address, dir, func(string, ...any) {})
	return dir, err
}
