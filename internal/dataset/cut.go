package dataset

const (
	meanShardRows = 512
	maxShardBytes = 4 << 20
)

// Cutter decides where shards end. A row's own content says whether it is the
// last of a shard, so a new row moves no other cut, short of the byte cap.
type Cutter struct {
	bytes  int
	hasher Hasher
}

// Weighed is a row that has been hashed already.
type Weighed interface {
	Weight() (content Fingerprint, bytes int)
}

// EndsShard takes the next row and reports whether its shard ends with it.
func (c *Cutter) EndsShard(row any) bool {
	var (
		content Fingerprint
		size    int
	)
	if w, ok := row.(Weighed); ok {
		content, size = w.Weight()
	} else {
		content, size = c.hasher.Sum(row)
	}
	if c.bytes += size; c.bytes < maxShardBytes && content.Lo%meanShardRows != 0 {
		return false
	}
	c.bytes = 0
	return true
}
