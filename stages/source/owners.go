package source

import (
	"context"

	"pathfinder/internal/table"
)

// owners says which of the different rows that share an id keeps it. It is the one with
// the lowest hash, and not the first, so that ids stay as a file is reordered.
type owners map[idHash]uint32

// findOwners reads a file ahead. It passes over a fault, which the reading itself meets.
func (s *Stage) findOwners(ctx context.Context, f dataFile) owners {
	// In our own data sets ids are settled. A row with a response may be named by its question.
	if s.catalog.manifest != nil || len(f.Kept) == 0 && !repeatsAnID(ctx, f) {
		return nil
	}
	found, seen := owners{}, new(register)
	_ = mapChunks(ctx, f.File, func(records []table.Record) []entry { return s.entries(f, records) }, func(entries []entry) {
		for i := range entries {
			e := &entries[i]
			if e.fatal != nil || e.drop != nil || e.passed != none {
				continue
			}
			claimed := e.slot
			if holder, _ := seen.claim(claimed); holder.content != claimed.content {
				holder.content = min(holder.content, claimed.content)
				found[claimed.id] = holder.content
			}
		}
	})
	return found
}

// repeatsAnID looks only at ids, which costs little beside a reading.
func repeatsAnID(ctx context.Context, f dataFile) (repeats bool) {
	if f.Only = f.IDColumns(); f.Only == nil {
		return false
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	seen := new(register)
	_ = mapChunks(ctx, f.File, func(records []table.Record) []idHash {
		ids, mapper := make([]idHash, 0, len(records)), f.Mapper()
		for _, rec := range records {
			if id := mapper.ID(rec); id != "" {
				ids = append(ids, hashID(id, ""))
			}
		}
		return ids
	}, func(ids []idHash) {
		seen.warm(len(ids), func(i int) idHash { return ids[i] })
		for _, id := range ids {
			if _, fresh := seen.claim(slot{id: id}); !fresh {
				repeats = true
				stop()
			}
		}
	})
	return repeats
}
