package dataset

import (
	"strconv"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"pathfinder/internal/stored"
)

// A shard states its format in its footer, since it may travel without its manifest.
const (
	shardFormatKey = "pathfinder.format"
	shardFormat    = 1
)

// checkShard passes a file that states none: it is another program's, or of format 1.
func checkShard(footer *metadata.FileMetaData) error {
	stated := footer.KeyValueMetadata().FindValue(shardFormatKey)
	if stated == nil {
		return nil
	}
	found, _ := strconv.Atoi(*stated) // 0 is no format
	return stored.CheckFormat(found, shardFormat)
}
