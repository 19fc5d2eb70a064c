package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/internal/runner"
	"pathfinder/pipelines"
)

// Where results and pipelines go unless a flag says otherwise.
const (
	defaultOut       = "out"
	defaultPipelines = "pipelines"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// checkFolder refuses a flag's path that is no folder, and cannot become one.
func checkFolder(flag, path string) error {
	if path == "" || exists(path) && !isFolder(path) {
		return usageError{fmt.Errorf("%s must name a folder, and %q is none", flag, path)}
	}
	return nil
}

// checkFile says so if a path is missing or a folder. Other faults show when it is read.
func checkFile(path, what string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no file %s: give the path of %s", path, what)
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is a folder: give the path of %s", path, what)
	}
	return nil
}

// checkPipelineFile finds what was meant by a path that is no pipeline.
func checkPipelineFile(path string) error {
	if slices.Contains([]string{".csv", ".tsv", ".jsonl", ".xlsx", ".parquet"}, filepath.Ext(path)) {
		return fmt.Errorf("%s is data, not a pipeline. To train on it: pf init && pf run %s/%s.hcl --var train=%[1]s",
			path, defaultPipelines, pipelines.Default)
	}
	err := checkFile(path, "a pipeline")
	if err == nil {
		return nil
	}
	name := strings.TrimSuffix(filepath.Base(path), ".hcl")
	near := append(inFolder(path, "*.hcl"), path+".hcl", filepath.Join(defaultPipelines, name+".hcl"))
	if near = slices.DeleteFunc(slices.Compact(near), func(file string) bool { return file == path || !exists(file) }); len(near) > 0 {
		return didYouMean(err, near...)
	}
	if slices.Contains(pipelines.Names(), name) {
		return fmt.Errorf("%w, or write the shipped one with pf init %s", err, name)
	}
	return err
}

// withNearbyResults adds the stages' folders that a path may have meant: those
// within it, or one of its name among the results, a trial's included.
func withNearbyResults(err error, path string) error {
	isResult := func(dir string) bool { return exists(filepath.Join(dir, dataset.ManifestFile)) }
	if err == nil || isResult(path) {
		return err
	}
	name := filepath.Base(path)
	near := append(inFolder(path, "*"), filepath.Join(defaultOut, name), filepath.Join(defaultOut, runner.TrialDir, name))
	return didYouMean(err, slices.DeleteFunc(near, func(dir string) bool { return !isResult(dir) })...)
}

// inFolder is filepath.Glob, but takes the folder's own name literally.
func inFolder(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // the callers' patterns are sound
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}
