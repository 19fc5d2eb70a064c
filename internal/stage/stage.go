// Package stage is the contract between the runner and the kinds of block in a
// pipeline. A stage decides what a row becomes; shards, concurrency, caching
// and progress belong to the runner.
//
// A block is a pointer to a struct. Its tagged fields are its settings (see
// [Setting]), and its methods do the work, in this order:
//
//	Check    optional, while the pipeline is read: no network, no data
//	Prepare  optional, in every run, before the cache key is made: cheap
//	Inspect  optional, before any stage works, if the key is new: finds what Open would refuse
//	Open     optional, only if some work is not cached: may be slow
//	Read, Row, Batch or Train
//	Close    optional, once, unless Open was not called or failed
//
// Rows are plain structs whose json tags name their columns (see
// [dataset.Decode]). In is what a stage reads, and Out the columns that it adds
// or replaces. All other columns are kept.
package stage

import (
	"context"
	"iter"

	"pathfinder/internal/dataset"
	"pathfinder/internal/picture"
)

// Spec describes a kind of block.
type Spec struct {
	Name    string // the block's type, as in `prune "train" {}`
	Doc     string // one sentence for the reference
	Version int    // raise it when the same settings and input give another output
}

// Checker finds the mistakes that involve more than one setting. It returns
// errors made by [Invalid], joined if there are several.
type Checker interface {
	Check() error
}

// Preparer resolves what the settings leave open.
type Preparer interface {
	Prepare(ctx context.Context, env Env) (Facts, error)
}

// Facts join the settings in the cache key: a model's commit, the precision
// that "auto" chose, a file's hash. They hold no time, folder or secret.
type Facts map[string]string

// Env is what a block may know about the run.
type Env struct {
	// Address is like `sft.cold_start` or `predict.answers["sft"]`, and Name is
	// the for_each key if there is one, else the block's label. Neither is in
	// the cache key: a stage that writes one to its output adds it to its Facts.
	Address, Name string

	// Declared holds the address of every block in the pipeline, also those that
	// this run leaves out.
	Declared []string

	// Store is the folder that outlives the run. It exists, and no other run has it.
	Store string
	// Trial is the folder for what a plan makes, which ends with it. In a run it is empty.
	Trial string

	// Hash names the content of a file or folder. It does not read again a file
	// whose size, time and inode are unchanged.
	Hash func(path string) (string, error)

	// Fingerprint is quicker than Hash on a large file, and then gives no SHA-256.
	Fingerprint func(path string) (string, error)

	// Environ is the environment for a program that the stage starts. It holds no
	// service's key.
	Environ []string

	// Logf prints a line for the user without tearing the progress bars.
	Logf func(format string, args ...any)
}

// Images returns the store's images, and those that a plan has read.
func (e Env) Images() picture.Library { return picture.In(e.Store).WithTrial(e.Trial) }

// Inspector looks at what a block will open, such as a model's files, so that a fault
// there shows before earlier stages have spent time or money.
type Inspector interface {
	Inspect(ctx context.Context) error
}

// Opener acquires what is costly, such as weights or a database.
type Opener interface {
	Open(ctx context.Context) error
	Close() error
}

// Reader brings rows into a pipeline.
type Reader[Out any] interface {
	// Read yields each row, or the reason that it is left out, in file order,
	// until yield returns false. An error stops the run.
	Read(ctx context.Context, yield func(row Out, drop *dataset.Drop) bool) error
}

// Mapper works on one row at a time.
type Mapper[In, Out any] interface {
	// Concurrency is the most calls of Row at once. It is asked after Open.
	Concurrency() int

	// Row returns the new columns, a [*Pending], or an error made by [Filter],
	// [Reject] or [Passing]. Any other error stops the run. It may see a row
	// again, in this run or a later one.
	Row(ctx context.Context, row In) (Out, error)
}

// Batcher works on all the rows of a shard at once. It is compute-heavy: from
// Open to Close, no other such stage is open on its device.
type Batcher[In, Out any] interface {
	// Batch returns a result for each row, in order, and calls advance, from any
	// goroutine, with the number of rows just finished. It is never given an
	// empty batch, nor two at once. An error stops the run.
	Batch(ctx context.Context, rows []In, advance func(rows int)) ([]Result[Out], error)
}

// Result is what a Batcher made of a row. Err is nil, or made by [Filter] or [Reject].
type Result[Out any] struct {
	Row Out
	Err error
}

// Summarizer is a Mapper or Batcher that also sums up its whole output.
type Summarizer interface {
	// Summarize may be called with no Open before it.
	Summarize(ctx context.Context, output iter.Seq2[dataset.Batch, error]) (Summary, error)
}

// Summary is what a Summarizer found.
type Summary struct {
	JSON  any               // written to summary.json
	Table [][]string        // shown when the run ends; an empty row parts one table from the next
	Files map[string][]byte // written beside the shards, by name
}
