package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// CardName is the file that describes a data set, with its configs and splits.
const CardName = "README.md"

// Dataset is the files of a data set at one commit.
type Dataset struct {
	Name, Commit string
	Sizes        map[string]int64 // of all its files
	repo         *repo
}

// OpenDataset lists the data set "org/name" or "org/name@revision". One that has
// been listed before costs one request, or none if the revision is a commit, and
// is taken from the cache when the Hub cannot be asked. progress may be nil.
func OpenDataset(ctx context.Context, id string, progress Progress) (*Dataset, error) {
	r, err := openRepo(datasets, id)
	if err != nil {
		return nil, err
	}
	if progress != nil {
		r.progress = progress
	}
	d := &Dataset{Name: r.client.name, repo: r}
	if err := d.open(ctx); err != nil {
		return nil, r.failure(id, err)
	}
	return d, nil
}

func (d *Dataset) open(ctx context.Context) (err error) {
	r := d.repo
	if d.Commit = r.revision; !r.pinned() {
		cached := r.cache.readRef(r.revision)
		usable := cached != "" && r.cache.readListing(cached) != nil
		d.Commit, err = r.datasetCommit(ctx, retriesUnless(usable))
		if _, passing := errors.AsType[*passingFault](err); usable && ctx.Err() == nil && (passing || errors.Is(err, errOffline)) {
			d.Commit = cached
		} else if err != nil {
			return err
		}
	}
	if d.Sizes = r.cache.readListing(d.Commit); d.Sizes == nil {
		if d.Sizes, err = r.client.list(ctx, d.Commit); err != nil {
			return err
		}
		if err := r.cache.writeListing(d.Commit, d.Sizes); err != nil {
			return err
		}
	}
	if r.pinned() {
		return nil
	}
	return r.cache.writeRef(r.revision, d.Commit)
}

// datasetCommit asks about the card or, if there is none, any other file.
func (r *repo) datasetCommit(ctx context.Context, retries int) (string, error) {
	file, err := r.client.stat(ctx, r.revision, CardName, retries)
	if !errors.Is(err, errNoFile) {
		return file.commit, err
	}
	sizes, err := r.client.list(ctx, r.revision)
	if err != nil {
		return "", err
	}
	if len(sizes) == 0 {
		return "", errors.New("it has no files")
	}
	file, err = r.client.stat(ctx, r.revision, slices.Min(slices.Collect(maps.Keys(sizes))), retries)
	return file.commit, err
}

// Fetch returns the path of one of the data set's files, first downloading it if
// the cache lacks it. It is safe for concurrent use.
func (d *Dataset) Fetch(ctx context.Context, name string) (string, error) {
	if _, err := d.repo.fetch(ctx, d.Commit, name, maxRetries); err != nil {
		return "", d.repo.failure(d.Name, err)
	}
	return filepath.Join(d.repo.cache.snapshot(d.Commit), name), nil
}

var nextPage = regexp.MustCompile(`<([^>]+)>\s*;\s*rel="?next"?`)

// list returns the size of each file of a revision.
func (c *client) list(ctx context.Context, revision string) (map[string]int64, error) {
	page := c.endpoint.JoinPath("api", c.kind.folder, c.name, "tree", url.PathEscape(revision))
	page.RawQuery = "recursive=true"
	sizes, seen := map[string]int64{}, map[string]bool{}
	for page != nil && !seen[page.String()] {
		seen[page.String()] = true
		err := retry(ctx, maxRetries, func() error {
			next, err := c.listPage(ctx, page, revision, sizes)
			if err == nil {
				page = next
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return sizes, nil
}

func (c *client) listPage(ctx context.Context, page *url.URL, revision string, sizes map[string]int64) (next *url.URL, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.statTimeout+c.stallTimeout)
	defer cancel()
	response, err := c.request(ctx, http.MethodGet, page, revision, "listing", 0)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var entries []struct {
		Type, Path string
		Size       int64
	}
	if err := json.NewDecoder(response.Body).Decode(&entries); err != nil {
		return nil, &passingFault{error: fmt.Errorf("its list of files cannot be read: %w", err)}
	}
	for _, e := range entries {
		if !filepath.IsLocal(e.Path) {
			return nil, fmt.Errorf("it lists %q, which is outside its folder", e.Path)
		}
		if e.Type == "file" {
			sizes[e.Path] = e.Size
		}
	}
	if link := nextPage.FindStringSubmatch(response.Header.Get("Link")); link != nil {
		return page.Parse(link[1])
	}
	return nil, nil
}

// listing is our own file in the cache. Its folder's name holds the format's version.
func (c cache) listing(commit string) string {
	return filepath.Join(c.dir, ".pathfinder-listings-1", commit+".json")
}

// readListing returns nil for a commit that has not been listed.
func (c cache) readListing(commit string) (sizes map[string]int64) {
	data, _ := os.ReadFile(c.listing(commit)) // nothing is not JSON either
	if json.Unmarshal(data, &sizes) != nil {
		return nil
	}
	return sizes
}

func (c cache) writeListing(commit string, sizes map[string]int64) error {
	data, err := json.Marshal(sizes)
	if err != nil {
		return err
	}
	return writeFile(c.listing(commit), string(data))
}
