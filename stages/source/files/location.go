package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"pathfinder/internal/dataset"
	"pathfinder/internal/hub"
	"pathfinder/internal/review"
	"pathfinder/internal/table"
)

const wildcards = "*?[{"

// hubPath takes a revision as huggingface_hub does: a slash in it is written %2F,
// but for the Hub's own refs.
var hubPath = regexp.MustCompile(`^hf://datasets/([^/@]+/[^/@]+)(?:@(refs/convert/\w+|refs/pr/\d+|[^/]+))?(?:/(.*))?$`)

// IsHub reports whether a path names a data set on the Hub.
func IsHub(path string) bool { return hubPath.MatchString(path) }

// Revision returns the one that a path on the Hub names, if any.
func Revision(path string) string {
	if parts := hubPath.FindStringSubmatch(path); parts != nil {
		revision, err := url.PathUnescape(parts[2])
		if err == nil {
			return revision
		}
		return parts[2]
	}
	return ""
}

// Location is what a path names: a file, a glob or a folder within a tree.
type Location struct {
	Tree
	Name string       // empty for the whole tree
	Hub  *hub.Dataset // if it is there
}

// Finder turns paths into locations.
type Finder struct {
	Hash     Hash
	Progress hub.Progress
}

// Find returns where a path leads. Only a path on the Hub has a use for revision.
func (f Finder) Find(ctx context.Context, where, revision string) (Location, error) {
	if parts := hubPath.FindStringSubmatch(where); parts != nil {
		set, err := hub.OpenDataset(ctx, parts[1]+"@"+cmp.Or(Revision(where), revision, "main"), f.Progress)
		if err != nil {
			return Location{}, err
		}
		return Location{repository{set.Sizes, set}, strings.Trim(parts[3], "/"), set}, nil
	}
	// The tree is the longest part of the path that is a folder.
	where = filepath.Clean(where)
	for dir := where; ; dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err == nil && info.IsDir() {
			name, err := filepath.Rel(dir, where)
			return Location{Tree: folder{dir: dir, hash: f.Hash}, Name: strings.TrimSuffix(name, ".")}, err
		}
		if err != nil && (!errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) || dir == filepath.Dir(dir)) {
			return Location{}, err
		}
	}
}

// Enter goes into the zip archive that the location's name leads to or through, if
// it does. The location must then be closed.
func (l Location) Enter(ctx context.Context) (Location, error) {
	parts := strings.Split(l.Name, "/")
	for i := range parts {
		name := path.Join(parts[:i+1]...)
		if _, err := l.Size(name); err == nil && isArchive(name) {
			a, err := openArchive(ctx, l.Tree, name)
			if err != nil {
				return l, err
			}
			return Location{a, cmp.Or(path.Join(parts[i+1:]...), "**"), l.Hub}, nil
		}
	}
	return l, nil
}

// Close releases an archive.
func (l Location) Close() error {
	if a, ok := l.Tree.(*archive); ok {
		return a.Close()
	}
	return nil
}

// Folder returns the local folder that the location is, or "".
func (l Location) Folder() string {
	if f, ok := l.Tree.(folder); ok && l.Name == "" {
		return f.dir
	}
	return ""
}

// IsFile reports whether the location is one file.
func (l Location) IsFile() bool {
	_, err := l.Size(l.Name)
	return l.Name != "" && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// Part is a choice of a data set's files.
type Part struct {
	Configs []string
	Split   string
}

// List returns the data files at the location. A data set is narrowed to a part by
// its card or its files' names, and splitDone says whether that settled the split.
func (l Location) List(ctx context.Context, part Part) (names []string, splitDone bool, err error) {
	isFile, isGlob := l.IsFile(), strings.ContainsAny(l.Name, wildcards)
	switch {
	case part.Configs != nil && (isFile || isGlob):
		return nil, false, errors.New("config chooses among the files of a whole data set, and path names some already")
	case isFile:
		_, err := l.Size(l.Name)
		return []string{l.Name}, false, err
	case isGlob:
		names, err = l.dataFiles(l.Name)
	case l.Hub != nil && l.Name == "" || part.Configs != nil || part.Split != "":
		return l.choose(ctx, part)
	default:
		names, err = l.dataFiles(path.Join(l.Name, "*"))
	}
	if err == nil && len(names) == 0 {
		err = errNoData
		if !isGlob && l.Name != "" {
			err = fs.ErrNotExist
		}
	}
	return names, false, err
}

var errNoData = fmt.Errorf("it has no file that ends in %s", strings.Join(table.Extensions, ", "))

// notData are files that describe a data set.
var notData = []string{"dataset_infos.json", "dataset_info.json", "dataset_dict.json", "config.json", "state.json"}

func (l Location) dataFiles(pattern string) ([]string, error) {
	names, err := l.Glob(pattern)
	return slices.DeleteFunc(names, func(name string) bool {
		_, known := table.Format(name)
		hidden := slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return part[0] == '.' || part[0] == '_' })
		base := path.Base(name)
		return !known || hidden || strings.HasPrefix(base, "~$") || slices.Contains(notData, base) || // ~$ is Excel's lock
			l.isOurs(name, pattern)
	}), err
}

// isOurs reports whether pf itself has put a file in a pattern's way: the reviewers'
// answers beside a pipeline, or a stage's result, which may hold a benchmark.
func (l Location) isOurs(name, pattern string) bool {
	dir, base := path.Split(name)
	f, local := l.Tree.(folder)
	if !local {
		return false
	}
	if base == review.FileName {
		pipelines, _ := fs.Glob(os.DirFS(filepath.Join(f.dir, dir)), "*.hcl") // the pattern is valid
		return len(pipelines) > 0
	}
	if dir == "" || !strings.Contains(pattern, "**") {
		return false
	}
	_, err := f.Size(dir + dataset.ManifestFile)
	return err == nil
}
