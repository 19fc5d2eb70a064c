package share

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"regexp"

	"pathfinder/internal/dataset"
)

// maxManifestBytes is enough for some 300,000 files.
const maxManifestBytes = 64 << 20

// version is a pushed result: its manifest, and that as it was written.
type version struct {
	*dataset.Manifest
	text []byte
}

var hashPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// readVersion reads a manifest. With none, the error is fs.ErrNotExist.
func readVersion(ctx context.Context, p place, name string) (*version, error) {
	file, err := p.open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	path := p.String() + "/" + name
	v := &version{}
	if v.text, err = io.ReadAll(io.LimitReader(file, maxManifestBytes+1)); err != nil {
		return nil, err
	}
	if len(v.text) > maxManifestBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MB", path, maxManifestBytes>>20)
	}
	if v.Manifest, err = dataset.ParseManifest(v.text, path); err != nil {
		return nil, err
	}
	if !v.Pushed {
		return nil, fmt.Errorf("%s is a stage's own folder, and not one that pf push wrote", p)
	}
	taken := map[string]int{dataset.ManifestFile: 1, unfinished: 1}
	for _, f := range v.AllFiles() {
		taken[f.Name]++
	}
	for _, f := range v.AllFiles() {
		if hidden(f.Name) || taken[f.Name] > 1 || insideFile(f.Name, taken) { // hidden, as .git/hooks/pre-commit is
			return nil, fmt.Errorf("%s names %q, which is hidden or taken", path, f.Name)
		}
		if !hashPattern.MatchString(f.Hash) || f.Size < 0 {
			return nil, fmt.Errorf("%s gives no SHA-256 and size for %q", path, f.Name)
		}
	}
	return v, nil
}

func insideFile(name string, files map[string]int) bool {
	for i := range len(name) {
		if name[i] == '/' && files[name[:i]] > 0 {
			return true
		}
	}
	return false
}

func describe(name string, content []byte) dataset.File {
	return dataset.File{Name: name, Hash: dataset.Digest(sha256.Sum256(content)).String(), Size: int64(len(content))}
}

// verifier fails in place of ending, unless what it read is the file that is wanted.
type verifier struct {
	ctx  context.Context //nolint:containedctx // Read can take none
	from io.Reader
	want dataset.File
	hash hash.Hash
	left int64
}

func verifying(ctx context.Context, from io.Reader, want dataset.File) io.Reader {
	return &verifier{ctx, from, want, sha256.New(), want.Size}
}

func (v *verifier) Read(p []byte) (int, error) {
	if err := v.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := v.from.Read(p)
	v.hash.Write(p[:n])
	v.left -= int64(n)
	if v.left < 0 || errors.Is(err, io.EOF) && (v.left > 0 || hex.EncodeToString(v.hash.Sum(nil)) != v.want.Hash) {
		return 0, fmt.Errorf("%s is damaged: %w", v.want.Name, dataset.ErrDamaged)
	}
	return n, err
}
