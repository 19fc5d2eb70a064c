package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"pathfinder/internal/dataset"
	"pathfinder/internal/parallel"
)

// Options say what a push takes along, and where that is found.
type Options struct {
	Meta    bool // the meta column, and summaries, which may be grouped by it
	Replies bool

	Store  string                   // the folder of the store that the result was made with
	Object func(hash string) string // where that keeps an object
	Logf   func(format string, args ...any)
}

// pusher is one push.
type pusher struct {
	Options
	*update
	dir    string
	result *dataset.Manifest // in dir
	census census
}

// Push writes the result in dir to an address.
func Push(ctx context.Context, dir, address string, options Options) (done Done, err error) {
	p := &pusher{Options: options, dir: dir}
	if p.result, err = ReadResult(dir); err != nil {
		return done, err
	}
	if p.result.Rows == 0 && len(p.result.Shards) > 0 { // it would replace what others use
		return done, fmt.Errorf("%s has no rows to push: pf report shows which stage left them out, and why", dir)
	}
	to, err := locate(ctx, address, true)
	if err != nil {
		return done, err
	}
	defer func() { err = cmp.Or(err, to.Close()) }()
	if here, there := stat(dir), stat(to.String()); os.SameFile(here, there) {
		return done, fmt.Errorf("%s cannot be pushed to itself", dir)
	}
	if err := take(ctx, to, p.Logf); err != nil {
		return done, err
	}
	return p.push(ctx, meter(to, p.Logf))
}

func stat(name string) fs.FileInfo {
	info, _ := os.Stat(name) // nil is the same as no file
	return info
}

// ReadResult reads the manifest of a stage's folder, or of a pulled one.
func ReadResult(dir string) (*dataset.Manifest, error) {
	m, err := dataset.ReadManifest(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s is not a stage's folder, such as out/unfold.train: it has no %s", dir, dataset.ManifestFile)
	}
	return m, err
}

func (p *pusher) push(ctx context.Context, to place) (_ Done, err error) {
	if p.update, err = begin(ctx, to); err != nil {
		return Done{}, err
	}
	m := public(p.result)
	if p.Replies { // first, since they are the likeliest to be missing
		if m.Files, err = p.sendReplies(ctx); err != nil {
			return Done{}, err
		}
	}
	if err := p.sendShards(ctx, m); err != nil {
		return Done{}, err
	}
	files, err := p.sendFiles(ctx, slices.DeleteFunc(slices.Clone(p.result.Files), p.withholds))
	if err != nil {
		return Done{}, err
	}
	text, err := card(m, &p.census)
	if err != nil {
		return Done{}, err
	}
	readme, err := p.sendBytes(ctx, cardFile, text)
	if err != nil {
		return Done{}, err
	}
	m.Files = slices.Concat([]dataset.File{readme}, files, m.Files)
	if text, err = dataset.IndentedJSON(m); err != nil {
		return Done{}, err
	}
	err = p.commit(ctx, &version{m, text})
	return Done{m, p.moved}, err
}

// withholds keeps back the rejected rows, which name local files and quote rows
// that are not shared, and what a push makes anew.
func (p *pusher) withholds(f dataset.File) bool {
	isModel := len(p.result.Shards) == 0
	return f.Name == dataset.DropsFile || f.Name == cardFile || path.Dir(f.Name) == repliesFolder || hidden(f.Name) || !isModel && !p.Meta
}

// sendFiles sends files of the result as they are, and returns them with their sizes.
func (p *pusher) sendFiles(ctx context.Context, files []dataset.File) ([]dataset.File, error) {
	return gather(ctx, files, func(ctx context.Context, f dataset.File) ([]dataset.File, error) {
		file, f, err := openLocal(p.dir, f)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if err = p.send(ctx, f, func() (io.ReadCloser, error) { return io.NopCloser(file), nil }); errors.Is(err, dataset.ErrDamaged) {
			err = fmt.Errorf("%s/%w", p.dir, err)
		}
		return []dataset.File{f}, err
	})
}

// gather is each, with the files that are made put in order.
func gather[T any](ctx context.Context, all []T, do func(context.Context, T) ([]dataset.File, error)) ([]dataset.File, error) {
	made := make([][]dataset.File, len(all))
	err := parallel.Each(ctx, len(all), transfers, func(ctx context.Context, i int) (err error) {
		made[i], err = do(ctx, all[i])
		return err
	})
	return slices.Concat(made...), err
}

// openLocal opens a file of a result, and fills in its size.
func openLocal(dir string, f dataset.File) (*os.File, dataset.File, error) {
	file, err := os.Open(filepath.Join(dir, f.Name))
	if err != nil {
		return nil, f, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, f, errors.Join(err, file.Close())
	}
	f.Size = info.Size()
	return file, f, nil
}
