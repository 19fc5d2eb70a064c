package report

import (
	"context"
	"fmt"
	"os"
	"sync"
)

// Memo keeps the latest version of each of some costly values.
type Memo struct {
	mu    sync.Mutex // guards slots
	slots map[string]*slot
}

type slot struct {
	mu      sync.Mutex // guards both, and is held while the value is made
	version string
	value   any
}

// Remember returns the value of a name, and makes it only if its version has changed.
func Remember[T any](m *Memo, name, version string, compute func() (T, error)) (T, error) {
	m.mu.Lock()
	if m.slots == nil {
		m.slots = map[string]*slot{}
	}
	if m.slots[name] == nil {
		m.slots[name] = &slot{}
	}
	s := m.slots[name]
	m.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.value == nil || s.version != version {
		value, err := compute()
		if err != nil {
			return value, err
		}
		s.version, s.value = version, value
	}
	return s.value.(T), nil
}

// RememberShards returns a value for each of a stage's shards. It makes only those
// of new shards, so that following a run reads each row once.
func RememberShards[T any](ctx context.Context, m *Memo, name string, s *Stage, compute func(shard int) (T, error)) ([]T, error) {
	values := make([]T, s.Shards())
	return values, Each(ctx, len(values), func(shard int) (err error) {
		values[shard], err = Remember(m, fmt.Sprint(name, " ", s.Address, " ", shard), s.HashOf(shard), func() (T, error) { return compute(shard) })
		return err
	})
}

// stamp changes whenever a file does.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
