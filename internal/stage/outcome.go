package stage

import (
	"errors"
	"fmt"

	"pathfinder/internal/dataset"
)

// Dropped is the outcome of a row that is left out for good. It is found
// through any wrapping, and only its own Reason is stored.
type Dropped struct {
	Filtered bool // on purpose; otherwise the row is rejected
	Reason   string
}

func (d *Dropped) Error() string { return d.Reason }

// Of returns the record of the row's dropping.
func (d *Dropped) Of(id string) dataset.Drop {
	return dataset.Drop{ID: id, Filtered: d.Filtered, Reason: d.Reason}
}

// Filter leaves out a sound row that is of no use to the stage.
func Filter(format string, args ...any) error {
	return &Dropped{Filtered: true, Reason: fmt.Sprintf(format, args...)}
}

// Reject leaves out a row that is bad, and would be again on another try.
func Reject(format string, args ...any) error {
	return &Dropped{Reason: fmt.Sprintf(format, args...)}
}

// Tolerance is embedded in a Mapper that should stop the run, rather than pay
// on, when too many of its rows are rejected. The runner keeps the count.
type Tolerance struct {
	MaxRejected float64 `pf:"max_rejected,nokey" min:"0" max:"1" doc:"The share of rows that may be rejected before the run stops; 1 never stops it."`
}

// NewTolerance returns the default.
func NewTolerance() Tolerance { return Tolerance{MaxRejected: 0.2} }

// Tolerated implements [Intolerant].
func (t Tolerance) Tolerated() float64 { return t.MaxRejected }

// Intolerant is a block that embeds [Tolerance].
type Intolerant interface {
	Tolerated() (share float64)
}

// ErrPassing marks the errors made by [Passing].
var ErrPassing = errors.New("passing fault")

// Passing marks a fault that the next run may not meet, such as a time-out. The
// row's shard is not committed, the others go on, and the run fails at its end.
func Passing(err error) error {
	return fmt.Errorf("%w: %w", ErrPassing, err)
}
