package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"pathfinder/internal/dataset"
)

// Scratch makes an empty folder from which PutModel can take a model.
func (s *Store) Scratch() (string, error) {
	if err := os.MkdirAll(s.tmp(), 0o777); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(s.tmp(), "")
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}

// Training returns the folder that an unfinished training keeps between runs.
func (s *Store) Training(key string) string { return filepath.Join(s.Dir, "training", key) }

// ModelDir is where the model that consists of these files lies.
func (s *Store) ModelDir(files []dataset.File) string {
	return filepath.Join(s.Dir, "models", dataset.Hash(files).String())
}

// HasModel reports whether a model is there and undamaged.
func (s *Store) HasModel(files []dataset.File) bool {
	dir := s.ModelDir(files)
	return len(files) > 0 && !slices.ContainsFunc(files, func(f dataset.File) bool {
		return !s.Matches(filepath.Join(dir, f.Name), f.Hash)
	})
}

// PutModel moves a scratch folder into the store, and returns its files.
func (s *Store) PutModel(scratch string) ([]dataset.File, error) {
	files, err := s.Tree(scratch)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("training wrote no model")
	}
	for _, f := range files {
		path := filepath.Join(scratch, f.Name)
		if err := errors.Join(syncPath(path), syncPath(filepath.Dir(path))); err != nil {
			return nil, err
		}
	}
	if s.HasModel(files) { // another stage may be reading it
		return files, nil
	}
	dir := s.ModelDir(files)
	if err := errors.Join(os.MkdirAll(filepath.Dir(dir), 0o777), os.RemoveAll(dir), os.Rename(scratch, dir)); err != nil {
		return nil, err
	}
	for _, f := range files {
		s.Note(filepath.Join(dir, f.Name), f.Hash)
	}
	return files, syncPath(filepath.Dir(dir))
}
