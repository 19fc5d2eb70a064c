package dataset

import (
	"bytes"
	"errors"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/klauspost/compress/s2"
)

// quickSnappy writes the same format as Arrow's own codec, in half the time.
type quickSnappy struct{ compress.ErrorCodec }

func (quickSnappy) EncodeLevel(dst, src []byte, _ int) []byte { return s2.EncodeSnappy(dst, src) }

func init() {
	snappy, _ := compress.GetCodec(compress.Codecs.Snappy) // it is built in
	compress.RegisterCodec(compress.Codecs.Snappy, quickSnappy{snappy.(compress.ErrorCodec)})
}

// idleBuffers has one for each core, since more writers would take memory and be no faster.
var idleBuffers = sync.OnceValue(func() chan *bytes.Buffer {
	idle := make(chan *bytes.Buffer, runtime.GOMAXPROCS(0))
	for range cap(idle) {
		idle <- new(bytes.Buffer)
	}
	return idle
})

// Marshal returns a batch as a Parquet file. The same rows give the same bytes.
func Marshal(b Batch) ([]byte, error) {
	file := <-idleBuffers()
	defer func() { idleBuffers() <- file }()
	file.Reset()
	// Rows are mostly prose, on which dictionaries and statistics only cost time.
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false), parquet.WithStats(false))
	w, err := pqarrow.NewFileWriter(b.Schema(), file, properties, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(w.Write(b), w.Close()); err != nil {
		return nil, err
	}
	return bytes.Clone(file.Bytes()), nil
}
