package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"pathfinder/internal/dataset"
	"pathfinder/internal/share"
	"pathfinder/internal/stage"
	"pathfinder/internal/table"
	"pathfinder/stages/source/files"
	"pathfinder/stages/source/layout"
)

// catalog is a source's data files.
type catalog struct {
	files.Location
	names     []string // within the location, so that they are the same wherever it is moved
	splitDone bool     // by the choice of files; otherwise a column must tell
	manifest  *dataset.Manifest
	imageRoot *files.Location
	facts     stage.Facts
	kept      []string // the columns of later stages that the first file has
	label     string
	sha256    files.Hash
}

// Prepare puts the files' content in the key, and their names, which rows and
// rejections mention. It reads the start of the first, to learn its columns.
func (s *Stage) Prepare(ctx context.Context, env stage.Env) (stage.Facts, error) {
	s.env = env
	c, err := s.find(ctx)
	if err != nil {
		return nil, err
	}
	s.catalog = c
	if c.facts, err = c.identify(); err != nil {
		return nil, err
	}
	first, err := s.fit(ctx, c.names[0])
	if err != nil {
		return nil, err
	}
	c.kept, c.label = first.Kept, s.label(first)
	facts := maps.Clone(c.facts)
	if c.label != "" {
		facts["label"] = c.label
	}
	return facts, nil
}

// label is what the source column says where a layout or a file's name would not
// tell one benchmark from another. A block's own name is the last resort, since to
// rename a block should cost nothing.
func (s *Stage) label(first dataFile) string {
	switch hub := s.catalog.Hub; {
	case s.Name != "" || s.catalog.manifest != nil:
		return ""
	case strings.HasSuffix(s.env.Address, "]"): // it is one of a for_each
		return s.env.Name
	case hub != nil && len(s.Config) == 1:
		return hub.Name + "/" + s.Config[0]
	case hub != nil:
		return hub.Name
	case first.Set == "" && files.NamesOnlyATest(table.Stem(first.Name)):
		return s.env.Name
	default:
		return ""
	}
}

func (s *Stage) find(ctx context.Context) (c *catalog, err error) {
	c = &catalog{sha256: orUnhashed(s.env.Hash)}
	finder := files.Finder{Hash: orUnhashed(s.env.Fingerprint), Progress: s.downloadLog()}
	path := string(s.Path)
	if share.IsURL(path) {
		if path, err = share.Fetch(ctx, path, s.env.Store); err != nil {
			return nil, err
		}
	}
	if c.Location, err = finder.Find(ctx, path, s.Revision); err != nil {
		return nil, err
	}
	if c.Location, err = c.Enter(ctx); err != nil {
		return nil, err
	}
	if err := c.list(ctx, files.Part{Configs: s.Config, Split: s.Split}); errors.Is(err, fs.ErrNotExist) {
		return nil, s.noFile(c)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	if s.Images && s.ImageRoot != "" {
		root, err := finder.Find(ctx, string(s.ImageRoot), c.revisionFor(string(s.ImageRoot)))
		if err != nil {
			return nil, fmt.Errorf("image_root: %w", err)
		}
		c.imageRoot = &root
	}
	return c, nil
}

// orUnhashed is for outside a run, where no key is made.
func orUnhashed(hash files.Hash) files.Hash {
	if hash == nil {
		return func(string) (string, error) { return "", nil }
	}
	return hash
}

// revisionFor keeps images at the commit of their rows.
func (c *catalog) revisionFor(path string) string {
	if c.Hub != nil && strings.HasPrefix(path+"/", "hf://datasets/"+c.Hub.Name+"/") {
		return c.Hub.Commit
	}
	return ""
}

// list takes the shards of one of our own data sets from its manifest.
func (c *catalog) list(ctx context.Context, part files.Part) (err error) {
	if dir := c.Folder(); dir != "" {
		if c.manifest, err = dataset.ReadManifest(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if c.manifest == nil {
		c.names, c.splitDone, err = c.List(ctx, part)
		return err
	}
	for _, shard := range c.manifest.Shards {
		c.names = append(c.names, shard.Name)
	}
	if c.names == nil {
		return errors.New("it holds a model, not rows")
	}
	return nil
}

// identify also holds the files of one of our own data sets to their hashes.
func (c *catalog) identify() (stage.Facts, error) {
	facts := stage.Facts{}
	if root := c.imageRoot; root != nil && root.Hub != nil {
		facts["image_root"] = fmt.Sprintf("%s@%s/%s", root.Hub.Name, root.Hub.Commit, root.Name)
	}
	if c.Hub != nil {
		facts["repo"], facts["commit"], facts["files"] = c.Hub.Name, c.Hub.Commit, dataset.Hash(c.names).String()
		return facts, nil
	}
	if c.manifest != nil {
		for _, f := range c.manifest.AllFiles() {
			if hash, err := c.sha256(filepath.Join(c.Folder(), f.Name)); err != nil {
				return nil, err
			} else if hash != "" && hash != f.Hash {
				return nil, fmt.Errorf("%s is damaged: its content does not match its hash in %s", f.Name, dataset.ManifestFile)
			}
		}
		facts["shards"] = dataset.Hash(c.manifest.Shards).String()
		return facts, nil
	}
	for _, name := range c.names {
		hash, err := c.Identify(name)
		if err != nil {
			return nil, err
		}
		facts["file."+name] = hash
	}
	return facts, nil
}

func (c *catalog) checkUnchanged() error {
	if now, err := c.identify(); err != nil || !maps.Equal(now, c.facts) {
		return errors.Join(errors.New("its files changed while they were read: run again"), err)
	}
	return nil
}

// downloadLog names each large download once.
func (s *Stage) downloadLog() func(file string, done, total int64) {
	const large = 1 << 20
	var told sync.Map
	return func(file string, _, total int64) {
		if total < large || s.env.Logf == nil {
			return
		}
		if _, again := told.LoadOrStore(file, nil); !again {
			s.env.Logf("downloading %s (%s)", file, humanize.Bytes(uint64(total)))
		}
	}
}

func (s *Stage) layouts() layout.Choice { return layout.Choose(s.Layout, s.Columns) }

func (s *Stage) table(name string, open func() (io.ReadCloser, error)) table.File {
	layouts := s.layouts()
	return table.File{Name: name, Open: open, Encoding: s.Encoding, Sheet: s.Sheet, IsHeader: layouts.IsHeader, IsFirstRow: layouts.IsFirstRow}
}

// dataFile is a file whose layout is known.
type dataFile struct {
	table.File
	*layout.Reader
	scan layout.Scan
}

func (s *Stage) open(ctx context.Context, name string) table.File {
	return s.table(name, func() (io.ReadCloser, error) { return s.catalog.Open(ctx, name) })
}

func (s *Stage) fit(ctx context.Context, name string) (dataFile, error) {
	f, err := s.fitTable(ctx, s.open(ctx, name))
	if err != nil {
		return f, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

func (s *Stage) fitTable(ctx context.Context, t table.File) (f dataFile, err error) {
	f = dataFile{File: t, scan: func(visit func(table.Record) bool) error { return t.Records(ctx, visit) }}
	f.Reader, err = s.layouts().Fit(table.Stem(t.Name), f.scan)
	return f, err
}

// Carried implements [stage.Carrier].
func (s *Stage) Carried() []string { return s.catalog.kept }

// MayCarry implements [stage.Carrier]. A file of text seldom holds what later
// stages add, so it is taken to only if the layout says so, or it can be seen to.
func (s *Stage) MayCarry(column string) bool {
	path := string(s.Path)
	extension, isData := table.Format(path)
	if !isData || extension == ".parquet" || isURL(path) || strings.ContainsAny(path, "*?[") || s.layouts().Keeps(column) {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := s.fitTable(context.Background(), s.table(path, func() (io.ReadCloser, error) { return os.Open(path) }))
	return err != nil || slices.Contains(f.Kept, column) // a run will name the file's fault
}

func (s *Stage) noFile(c *catalog) error {
	if s.previewing || c.Hub != nil {
		return fmt.Errorf("there is no file %s", s.Path)
	}
	return fmt.Errorf("there is no file %s: check the path, which counts from the pipeline's folder, or in --var from the current one", s.Path)
}
