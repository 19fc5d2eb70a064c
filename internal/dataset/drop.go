package dataset

import (
	"bytes"
	"fmt"

	"github.com/parquet-go/parquet-go"
)

// Drop accounts for a row that is not in a stage's output.
type Drop struct {
	ID       string `json:"id,omitempty"   parquet:"id"`
	File     string `json:"file,omitempty" parquet:"file"`
	Line     int    `json:"line,omitempty" parquet:"line"` // in Parquet, the row's number
	Filtered bool   `json:"filtered"       parquet:"filtered"`
	Reason   string `json:"reason"         parquet:"reason"`
	Rows     int    `json:"rows,omitempty" parquet:"rows"` // if it stands for all the rows of a file that are filtered alike
}

// Count is how many rows the drop stands for.
func (d Drop) Count() int { return max(d.Rows, 1) }

func (d Drop) String() string {
	if d.Rows > 0 {
		return fmt.Sprintf("%s: %s (%d of its rows)", d.File, d.Reason, d.Rows)
	}
	if d.File != "" {
		return fmt.Sprintf("%s:%d: %s", d.File, d.Line, d.Reason)
	}
	return d.ID + ": " + d.Reason
}

// MarshalDrops returns drops as a Parquet file.
func MarshalDrops(drops []Drop) ([]byte, error) {
	var buf bytes.Buffer
	err := parquet.Write(&buf, drops, parquet.Compression(&parquet.Zstd))
	return buf.Bytes(), err
}

// ReadDrops reads what MarshalDrops wrote, which must have the given SHA-256.
func ReadDrops(path, hash string) ([]Drop, error) {
	data, err := ReadVerified(path, hash)
	if err != nil {
		return nil, err
	}
	return parquet.Read[Drop](bytes.NewReader(data), int64(len(data)))
}
