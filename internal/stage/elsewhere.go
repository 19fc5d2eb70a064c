package stage

import "context"

// A Batcher, Piper or Trainer may run in another process, on another machine. There
// a new block is given the same settings and is prepared again, and its facts must
// come out the same. It is given no service and no key.

// Fetcher downloads what Open will need, since a cluster's nodes may have no
// network. Fetch is called after Prepare, in the process that starts the others.
type Fetcher interface {
	Fetch(ctx context.Context) error
}

// RowFetcher is a Trainer that needs more downloads for some rows.
type RowFetcher[In any] interface {
	FetchFor(ctx context.Context, rows []In) error
}

// DeviceFact is the fact that holds "cpu" for a stage that uses no GPU.
const DeviceFact = "device"
