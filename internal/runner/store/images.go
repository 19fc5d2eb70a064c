package store

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"pathfinder/internal/picture"
)

// A result names its images by an object that lists them, a name and a size to a line.
// Stages that keep a shard's rows have the same list.

func (s *Store) images() picture.Library { return picture.In(s.Dir).WithTrial(s.Trial) }

// PutImages stores the list of those names that are images in the store, and returns its hash, or "" for none.
func (s *Store) PutImages(names []string) (string, error) {
	var list bytes.Buffer
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if size := s.images().FileSize(name); size > 0 {
			fmt.Fprintln(&list, name, size)
		}
	}
	if list.Len() == 0 {
		return "", nil
	}
	return s.Put(list.Bytes())
}

// HasImages reports whether a list's images are all there. It goes by their sizes:
// their content is checked when they are read.
func (s *Store) HasImages(hash string) bool {
	if _, known := s.wholeLists.Load(hash); known {
		return true
	}
	list, err := os.ReadFile(s.Path(hash))
	if err != nil || hashOf(list) != hash {
		return false
	}
	for line := range strings.Lines(string(list)) {
		if name, _, _ := strings.Cut(line, " "); line != fmt.Sprintln(name, s.images().FileSize(name)) {
			return false
		}
	}
	s.wholeLists.Store(hash, nil)
	return true
}

// listPattern finds a list in an action's record, where its key is "images".
var listPattern = regexp.MustCompile(`"images":"([0-9a-f]{64})"`)

// markImages marks the images that a kept record names.
func (w sweeper) markImages(record []byte) error {
	for _, found := range listPattern.FindAllSubmatch(record, -1) {
		hash := string(found[1])
		if w.needed[hash] {
			continue
		}
		list, err := os.ReadFile(w.Path(hash))
		if err != nil || hashOf(list) != hash {
			return fmt.Errorf("%s cannot be read, so which images a result needs is not known: run its pipeline again", w.Path(hash))
		}
		w.mark(strings.Fields(string(list)))
	}
	return nil
}
