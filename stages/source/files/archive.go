package files

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// archive is a zip file, which is read in place.
type archive struct {
	listing
	io.Closer
	members  map[string]*zip.File
	top      string // the one folder that holds all else, if there is one
	identity string
}

func isArchive(name string) bool { return strings.EqualFold(path.Ext(name), ".zip") }

func openArchive(ctx context.Context, in Tree, name string) (*archive, error) {
	size, err := in.Size(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	identity, err := in.Identify(name)
	if err != nil {
		return nil, err
	}
	file, err := in.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	seekable, ok := file.(io.ReaderAt)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%s is an archive within another: unpack it", name), file.Close())
	}
	r, err := zip.NewReader(seekable, size)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), file.Close())
	}
	a := &archive{listing: listing{}, Closer: file, members: map[string]*zip.File{}, identity: identity}
	for _, m := range r.File {
		member := path.Clean(strings.ReplaceAll(m.Name, `\`, "/"))
		top, _, _ := strings.Cut(member, "/")
		if !m.Mode().IsRegular() || top == "__MACOSX" {
			continue
		}
		if len(a.members) == 0 {
			a.top = top
		} else if a.top != top {
			a.top = ""
		}
		a.members[member], a.listing[member] = m, int64(m.UncompressedSize64&(1<<63-1))
	}
	return a, nil
}

// Open gives no more bytes than Size says: the zip package holds a member to that.
func (a *archive) Open(_ context.Context, name string) (io.ReadCloser, error) {
	if m, ok := a.members[name]; ok {
		return m.Open()
	}
	return nil, fs.ErrNotExist
}

func (a *archive) Identify(string) (string, error) { return a.identity, nil }
