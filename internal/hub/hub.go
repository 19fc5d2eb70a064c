// Package hub downloads models and data sets from the Hugging Face Hub into the cache
// that Python's huggingface_hub uses too, and follows the same HF_* variables.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"pathfinder/internal/overlap"
	"pathfinder/internal/safetensors"
	"pathfinder/internal/stored"
	"pathfinder/internal/tokenizer"
)

const configName = "config.json"

// PromptName holds, in the folder of a model that pf trained, the template that it was trained with.
const PromptName = "prompt.txt"

// Snapshot is a model's files at one commit.
type Snapshot struct {
	Dir    string
	Commit string
}

// Progress hears how many of a file's bytes have arrived. The total is 0 if unknown.
type Progress = func(file string, done, total int64)

// Model returns the folder of the model "org/name" or "org/name@revision", first
// downloading what a model needs and the cache lacks. A cached model costs
// one request, or none if the revision is a commit, and is used as it is when the
// Hub cannot be asked. progress may be nil.
func Model(ctx context.Context, id string, progress Progress) (Snapshot, error) {
	r, err := openRepo(models, id)
	if err != nil {
		return Snapshot{}, err
	}
	if progress != nil {
		r.progress = progress
	}
	commit, stale, err := r.resolve(ctx)
	if err == nil && !stale {
		err = r.update(ctx, commit)
	}
	if err != nil {
		return Snapshot{}, r.failure(id, err)
	}
	return Snapshot{Dir: r.cache.snapshot(commit), Commit: commit}, nil
}

// Glance returns the folder of a model at a commit, and whether the cache holds the whole
// model. If not, it downloads only the config, which tells whether the rest is of any use.
func Glance(ctx context.Context, id, commit string) (dir string, whole bool, err error) {
	r, err := openRepo(models, id)
	if err != nil {
		return "", false, err
	}
	if _, err := r.fetch(ctx, commit, configName, maxRetries); err != nil {
		return "", false, r.failure(id, err)
	}
	return r.cache.snapshot(commit), r.usable(commit), nil
}

// WithRemedy adds how to mend damaged weights to an error about the model in dir,
// whose id is empty unless it lies in the cache.
func WithRemedy(err error, id, dir string) error {
	switch {
	case !errors.Is(err, safetensors.ErrDamaged):
		return err
	case id == "":
		return fmt.Errorf("%w. Copy or download the model again", err)
	}
	return fmt.Errorf("%w. To mend it, delete %s, and the next run downloads it again", err, filepath.Dir(filepath.Dir(dir)))
}

// Commit returns the commit that Model would give now, and downloads nothing.
func Commit(ctx context.Context, id string) (string, error) {
	r, err := openRepo(models, id)
	if err != nil {
		return "", err
	}
	commit, _, err := r.resolve(ctx)
	if err != nil {
		return "", r.failure(id, err)
	}
	return commit, nil
}

// repoKind is how models and data sets differ, on the Hub and in the cache.
type repoKind struct{ noun, folder, prefix, places string }

var (
	models   = repoKind{"model", "models", "", "as a folder or on the Hub"}
	datasets = repoKind{"data set", "datasets", "datasets/", "on the Hub"}
)

// repo is one revision of a model or a data set, on the Hub and in the cache.
type repo struct {
	revision string
	client   *client
	cache    cache
	progress Progress
}

var (
	idPattern     = regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)(?:@([^/].*))?$`)
	commitPattern = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

func openRepo(kind repoKind, id string) (*repo, error) {
	parts := idPattern.FindStringSubmatch(id)
	if parts == nil || strings.Contains(id, "..") {
		return nil, fmt.Errorf("%q is not a %s id, and is not found %s: write org/name or org/name@revision", id, kind.noun, kind.places)
	}
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	return &repo{
		revision: cmp.Or(parts[2], "main"),
		client:   &client{settings: s, kind: kind, name: parts[1]},
		cache:    newCache(s.cacheDir, kind, parts[1]),
		progress: func(string, int64, int64) {},
	}, nil
}

// failure names what could not be had, and what the user can do about it.
func (r *repo) failure(id string, err error) error {
	var remedy string
	if fault, ok := errors.AsType[*passingFault](err); ok && fault.unreached {
		remedy = ". It is not in the cache: check the network and HF_ENDPOINT, or name a local copy"
	} else if _, local := errors.AsType[*fs.PathError](err); local {
		err = cmp.Or(stored.Writable(r.cache.dir, "choose another cache with HF_HUB_CACHE"), err)
	}
	return fmt.Errorf("%s %s: %w%s", r.client.kind.noun, id, err, remedy)
}

func (r *repo) pinned() bool { return commitPattern.MatchString(r.revision) }

// resolve turns the revision into a commit. When the Hub does not tell, a usable
// model in the cache answers for it at once, and stale is true.
func (r *repo) resolve(ctx context.Context) (commit string, stale bool, err error) {
	if r.pinned() {
		return r.revision, false, nil
	}
	cached := r.cache.readRef(r.revision)
	usable := cached != "" && r.usable(cached)
	config, err := r.client.stat(ctx, r.revision, configName, retriesUnless(usable))
	if err != nil && usable && ctx.Err() == nil {
		return cached, true, nil
	}
	return config.commit, false, err
}

// update brings the cache up to the revision's commit.
func (r *repo) update(ctx context.Context, commit string) error {
	usable := r.usable(commit)
	err := r.visitFiles(commit, func(file string) (bool, error) {
		return r.fetch(ctx, commit, file, retriesUnless(usable))
	})
	// Python may have cached all that matters and left no word on the optional
	// files. Not being able to ask about those is no reason to stop.
	if err != nil && (!usable || errors.Is(err, errDownload) || ctx.Err() != nil) {
		return err
	}
	if r.pinned() {
		return nil
	}
	// Last, so that an interrupted update leaves the older model in use.
	return r.cache.writeRef(r.revision, commit)
}

// retriesUnless keeps a user who has the model from waiting for a Hub that is down.
func retriesUnless(usable bool) int {
	if usable {
		return 0
	}
	return maxRetries
}

// usable reports whether the cache holds all that a model cannot do without.
func (r *repo) usable(commit string) bool {
	return r.visitFiles(commit, func(file string) (bool, error) { return r.cache.has(commit, file), nil }) == nil
}

// visitFiles calls get for each file of a model, the weights last, and fails
// if one that is required is not found.
func (r *repo) visitFiles(commit string, get func(file string) (found bool, err error)) error {
	require := func(files ...string) error {
		for _, file := range files {
			if found, err := get(file); !found {
				return cmp.Or(err, fmt.Errorf("%w %s", errNoFile, file))
			}
		}
		return nil
	}
	if err := require(configName, tokenizer.SpecName); err != nil {
		return err
	}
	for _, file := range append([]string{PromptName, overlap.File}, tokenizer.Files...) {
		if _, err := get(file); err != nil {
			return err
		}
	}
	if err := require(safetensors.WeightsName); !errors.Is(err, errNoFile) {
		return err
	}
	if found, err := get(safetensors.IndexName); !found {
		return cmp.Or(err, errors.New("it has no weights in the safetensors format"))
	}
	index, err := safetensors.ReadIndex(r.cache.snapshot(commit))
	if err != nil {
		return err
	}
	return require(index.Shards()...)
}
