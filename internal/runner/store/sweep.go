package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"pathfinder/internal/picture"
)

// Sweep says what to delete besides old shards and images.
type Sweep struct {
	DryRun      bool // count, and delete nothing
	Models      bool // trained models that are no current result
	Checkpoints bool // of unfinished trainings
	Unshown     bool // a result whose folder is gone is no longer current

	Spare []json.RawMessage // outputs that jobs have made, and no run has recorded yet
}

// Swept is what a sweep found.
type Swept struct {
	Shards, Images, Models, Checkpoints Heap // deleted
	Features                            Heap // deleted too
	SparedModels                        Heap // what Sweep.Models would add
	SparedCheckpoints                   Heap
}

// Heap is some files or folders.
type Heap struct {
	Count int
	Bytes int64
}

var hashPattern = regexp.MustCompile(`[0-9a-f]{64}`)

// sweeper marks what is needed by its name: keys, objects and models all have hashes.
type sweeper struct {
	*Store
	options Sweep
	needed  map[string]bool
}

// Sweep deletes what no current result and no unfinished run needs. It touches no
// file of a service, such as the replies. modelOf returns the folder of the model
// that an action's record names, if it names one.
//
// What names a file goes before the file, so it may be cut short at any point.
func (s *Store) Sweep(options Sweep, modelOf func(record []byte) string) (swept Swept, err error) {
	w := sweeper{s, options, map[string]bool{}}
	if err := w.each("current/*", w.markCurrent); err != nil {
		return swept, err
	}
	err = w.each("actions/*/*", func(path string) error { return w.markAction(path, modelOf) })
	if err != nil {
		return swept, err
	}
	for _, output := range options.Spare {
		if err := w.markImages(output); err != nil {
			return swept, err
		}
		w.mark(append(hashPattern.FindAllString(string(output), -1), filepath.Base(modelOf(output))))
	}
	models, checkpoints := &swept.SparedModels, &swept.SparedCheckpoints
	if options.Models {
		models = &swept.Models
	}
	if options.Checkpoints {
		checkpoints = &swept.Checkpoints
	}
	err = errors.Join(
		w.sweep("objects/*/*", &swept.Shards, true),
		w.each("plans/*", w.remove), // of those that were killed
		w.sweep("fetched/*", &swept.Shards, true),
		w.sweep("features/*/*", &swept.Features, true),
		w.sweep(picture.Folder+"/*", &swept.Images, true),
		w.sweep("models/*", models, options.Models),
		w.sweep("training/*", checkpoints, options.Checkpoints))
	s.forgetMissing()
	return swept, err
}

func (w sweeper) each(pattern string, visit func(path string) error) error {
	names, err := fs.Glob(os.DirFS(w.Dir), pattern)
	for _, name := range names {
		if err := visit(filepath.Join(w.Dir, name)); err != nil {
			return err
		}
	}
	return err
}

func (w sweeper) mark(hashes []string) {
	for _, hash := range hashes {
		w.needed[hash] = true
	}
}

func (w sweeper) markCurrent(path string) error {
	if strings.HasSuffix(path, journalSuffix) {
		keys, err := os.ReadFile(path)
		w.mark(strings.Fields(string(keys)))
		return err
	}
	var c Current
	if !readRecord(path, &c) {
		return fmt.Errorf("%s cannot be read, so what a result needs is not known: run its pipeline again, or delete that file", path)
	}
	if _, err := os.Stat(filepath.Join(w.Dir, c.Folder)); w.options.Unshown && errors.Is(err, fs.ErrNotExist) {
		return w.remove(path)
	}
	w.mark(c.Actions)
	return nil
}

// markAction deletes a record, or marks every hash that it mentions.
func (w sweeper) markAction(path string, modelOf func([]byte) string) error {
	var record json.RawMessage
	if !readRecord(path, &record) {
		return w.remove(path)
	}
	switch model := modelOf(record); {
	case w.needed[filepath.Base(path)]:
		w.needed[filepath.Base(model)] = true
		delete(w.needed, filepath.Base(path)) // the checkpoint of a forced training has the same name
	case model == "" || w.options.Models: // the record of a spared model stays, or no run could find it
		return w.remove(path)
	}
	if err := w.markImages(record); err != nil {
		return err
	}
	w.mark(hashPattern.FindAllString(string(record), -1))
	return nil
}

// sweep counts the files or folders that are not needed, and perhaps deletes them.
func (w sweeper) sweep(pattern string, heap *Heap, deleting bool) error {
	return w.each(pattern, func(path string) error {
		if w.needed[filepath.Base(path)] {
			return nil
		}
		size, err := sizeOf(path)
		heap.Count, heap.Bytes = heap.Count+1, heap.Bytes+size
		if err != nil || !deleting {
			return err
		}
		return w.remove(path)
	})
}

func (w sweeper) remove(path string) error {
	if w.options.DryRun {
		return nil
	}
	return os.RemoveAll(path)
}

func sizeOf(path string) (bytes int64, err error) {
	err = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return err
	})
	return bytes, err
}
