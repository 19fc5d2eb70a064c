// Package share moves results between teams, through a folder or S3-compatible
// storage. What is pushed needs no store, and uploads to the Hub as it is:
//
//	README.md                       the card
//	data/train-00000-HASH.parquet   the rows, with their images; or a model's files
//	_replies/HASH.jsonl.zst         the teacher's replies, if asked for
//	_manifest.json                  every file's hash and size
//	.pf-staging/                    only while it changes; see [update]
package share

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"strings"
	"time"

	"pathfinder/internal/dataset"
)

// place is a folder, or a prefix in a bucket. Names have forward slashes. It is
// safe for concurrent use.
type place interface {
	fmt.Stringer
	io.Closer

	// lock waits until no other writer is at work, and calls waiting if it must.
	// It comes before any change, and Close ends it.
	lock(ctx context.Context, waiting func()) error
	// list yields the files under a prefix, but not in hidden folders below it.
	list(ctx context.Context, prefix string) iter.Seq2[entry, error]
	// open fails with fs.ErrNotExist if there is no such file.
	open(ctx context.Context, name string) (io.ReadCloser, error)
	// sound checks a file of the right size further, if that takes no download.
	sound(name string, f dataset.File) bool

	// put and copy replace a file whole, or not at all.
	put(ctx context.Context, name string, content io.Reader) error
	copy(ctx context.Context, from, to string, size int64) error
	// remove succeeds if there is no such file.
	remove(ctx context.Context, name string) error
}

type entry struct {
	name     string
	size     int64
	modified time.Time
}

// ErrAddress marks a URL that names no place.
var ErrAddress = errors.New("give a folder or s3://bucket/prefix")

// IsURL reports whether a path is one that only [Fetch] reads.
func IsURL(path string) bool {
	return strings.HasPrefix(path, "s3://") || strings.HasPrefix(path, "file://")
}

// locate finds a place. A folder that does not exist is made only if it is to be written.
func locate(ctx context.Context, address string, writing bool) (place, error) {
	scheme, _, isURL := strings.Cut(address, "://")
	if !isURL && address != "" {
		return openFolder(address, writing)
	}
	u, err := url.Parse(address)
	switch {
	case address == "" || err != nil: // which would repeat a password
		return nil, fmt.Errorf("the address cannot be read: %w", ErrAddress)
	case u.User != nil:
		return nil, fmt.Errorf("keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the address: %w", ErrAddress)
	case u.Scheme == "file":
		return openFolder(u.Host+u.Path, writing)
	case u.Scheme == "s3" && u.Host != "":
		return openBucket(ctx, u)
	case u.Scheme == "hf":
		return nil, fmt.Errorf("the Hub is reached through a folder, with hf upload or hf download: %w", ErrAddress)
	}
	return nil, fmt.Errorf("this %s:// address names no place: %w", scheme, ErrAddress)
}

// hidden reports whether a part of a name starts with a dot.
func hidden(name string) bool { return strings.Contains("/"+name, "/.") }
