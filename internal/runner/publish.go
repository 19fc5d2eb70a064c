package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"pathfinder/internal/config"
	"pathfinder/internal/dataset"
	"pathfinder/internal/stored"
)

// dir is the folder that shows the job's result.
func (j *job) dir() string { return Folder(j.Out, j.Block) }

// checkFolder fails if the job's folder holds anything but a result, and so is not
// ours to replace.
func (j *job) checkFolder() error {
	entries, err := os.ReadDir(j.dir())
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if _, err := dataset.ReadManifest(j.dir()); errors.Is(err, stored.ErrNewer) {
		return err
	} else if err != nil {
		return fmt.Errorf("%s is in the way: move it, or choose another folder with --out (%w)", j.dir(), err)
	}
	return nil
}

// publish makes the job's folder show its result. The folder is only a view:
// deleting it loses nothing.
func (j *job) publish() error {
	v, err := j.view()
	if err != nil {
		return err
	}
	if err := j.show(v); err != nil {
		return err
	}
	return j.store.SetCurrent(j.dir(), v.Lineage, j.usedActions())
}

func (j *job) show(v *view) error {
	manifest, err := dataset.IndentedJSON(v.Manifest)
	if err != nil {
		return err
	}
	dir := j.dir()
	if err := finishSwap(dir); err != nil {
		return err
	}
	stale := func(f dataset.File) bool { return !j.store.Matches(filepath.Join(dir, f.Name), f.Hash) }
	if current, _ := os.ReadFile(filepath.Join(dir, dataset.ManifestFile)); bytes.Equal(current, manifest) &&
		!slices.ContainsFunc(v.AllFiles(), stale) {
		return nil
	}

	if err := j.checkFolder(); err != nil {
		return err
	}
	if err := swap(dir, func(next string) error { return v.build(next, manifest) }); err != nil {
		return err
	}
	for _, f := range v.AllFiles() {
		j.store.Note(filepath.Join(dir, f.Name), f.Hash)
	}
	return nil
}

// Folder is where a block's result is shown under out.
func Folder(out string, b *config.Block) string {
	name := b.Group()
	if b.EachKey != "" {
		name += "." + url.PathEscape(b.EachKey)
	}
	return filepath.Join(out, name)
}
