package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net"
	"net/url"
	"os"
	"strings"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // the s3:// scheme
	"gocloud.dev/gcerrors"

	"pathfinder/internal/dataset"
)

// bucket is a place in S3-compatible storage.
type bucket struct {
	blobs  *blob.Bucket
	name   string
	prefix string // empty, or ends in a slash
	lease  *lease // from lock on
}

func openBucket(ctx context.Context, u *url.URL) (place, error) {
	query := u.Query()
	if cmp.Or(query.Get("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")) != "" {
		for name, value := range map[string]string{ // what servers other than Amazon's take
			"use_path_style": "true", "request_checksum_calculation": "when_required", "response_checksum_validation": "when_required",
			"region": cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1"),
		} {
			query.Set(name, cmp.Or(query.Get(name), value))
		}
	}
	blobs, err := blob.OpenBucket(ctx, (&url.URL{Scheme: u.Scheme, Host: u.Host, RawQuery: query.Encode()}).String())
	return &bucket{blobs: blobs, name: u.Host, prefix: strings.TrimLeft(strings.Trim(u.Path, "/")+"/", "/")}, err
}

func (b *bucket) String() string { return strings.TrimSuffix("s3://"+b.name+"/"+b.prefix, "/") }

func (b *bucket) Close() error {
	var err error
	if b.lease != nil {
		err = b.lease.release()
	}
	return errors.Join(err, b.blobs.Close())
}

func (b *bucket) lock(ctx context.Context, waiting func()) error {
	lease, err := acquire(ctx, &bucket{blobs: b.blobs, name: b.name, prefix: b.prefix}, waiting)
	b.lease = lease
	return err
}

func (b *bucket) list(ctx context.Context, prefix string) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for objects := b.blobs.List(&blob.ListOptions{Prefix: b.prefix + prefix}); ; {
			o, err := objects.Next(ctx)
			if err != nil {
				if err != io.EOF { //nolint:errorlint // a wrapped one is a broken connection
					yield(entry{}, b.explain(err))
				}
				return
			}
			name := strings.TrimPrefix(o.Key, b.prefix)
			isFolder := strings.HasSuffix(o.Key, "/") // as consoles make them
			if !isFolder && !hidden(strings.TrimPrefix(name, prefix)) && !yield(entry{name, o.Size, o.ModTime}, nil) {
				return
			}
		}
	}
}

func (b *bucket) open(ctx context.Context, name string) (io.ReadCloser, error) {
	r, err := b.blobs.NewReader(ctx, b.prefix+name, nil)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return nil, fmt.Errorf("%s/%s: %w", b, name, fs.ErrNotExist)
	}
	return r, b.explain(err)
}

func (b *bucket) sound(string, dataset.File) bool { return true }

// change makes a change, unless the lease is lost.
func (b *bucket) change(ctx context.Context, do func() error) error {
	if b.lease != nil {
		if err := b.lease.check(ctx); err != nil {
			return err
		}
	}
	return b.explain(do())
}

func (b *bucket) put(ctx context.Context, name string, content io.Reader) error {
	return b.change(ctx, func() error {
		return b.blobs.Upload(ctx, b.prefix+name, content, &blob.WriterOptions{ContentType: "application/octet-stream"})
	})
}

func (b *bucket) copy(ctx context.Context, from, to string, size int64) error {
	return b.change(ctx, func() error {
		return b.copyWithin(ctx, from, to, size)
	})
}

func (b *bucket) remove(ctx context.Context, name string) error {
	return b.change(ctx, func() error {
		if err := b.blobs.Delete(ctx, b.prefix+name); gcerrors.Code(err) != gcerrors.NotFound {
			return err
		}
		return nil
	})
}

// explain puts a server's own words in place of the SDK's account of the request.
func (b *bucket) explain(err error) error {
	type answer interface {
		error
		ErrorCode() string
		ErrorMessage() string
	}
	if a, ok := errors.AsType[answer](err); ok {
		return fmt.Errorf("%s: the server says %s: %s", b, a.ErrorCode(), a.ErrorMessage())
	} else if err != nil && strings.Contains(err.Error(), "get credentials") {
		return fmt.Errorf("%s: there is no key: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or add ?anonymous=true for a public bucket (%w)", b, err)
	} else if failed, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%s: cannot reach its server (%w): check the network and AWS_ENDPOINT_URL, and try again", b, failed)
	} else if err != nil {
		return fmt.Errorf("%s: %w", b, err)
	}
	return nil
}
