package dataset

import (
	"bytes"
	"errors"
	"runtime"
	"strconv"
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

const (
	pageBytes    = 48 << 10
	pageStepRows = 32 // how often a page's size is looked at
)

// writers has a place for each core, since more would take memory and be no faster.
var writers = sync.OnceValue(func() chan struct{} { return make(chan struct{}, runtime.GOMAXPROCS(0)) })

var files = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Marshal returns a batch as a Parquet file. The same rows give the same bytes.
func Marshal(b Batch) (data []byte, err error) {
	err = WithMarshaled(b, func(file []byte) error {
		data = bytes.Clone(file)
		return nil
	})
	return data, err
}

// WithMarshaled lends what [Marshal] would return to a function, and so spares a copy.
func WithMarshaled(b Batch, use func(file []byte) error) error {
	file := files.Get().(*bytes.Buffer)
	defer files.Put(file)
	file.Reset()
	if err := writeParquet(file, b); err != nil {
		return err
	}
	return use(file.Bytes())
}

func writeParquet(file *bytes.Buffer, b Batch) error {
	writers() <- struct{}{}
	defer func() { <-writers() }()
	// Rows are mostly prose, on which dictionaries and statistics only cost time.
	// Small pages stay in a core's cache, and each uses the buffers of the last.
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false), parquet.WithStats(false),
		parquet.WithDataPageSize(pageBytes), parquet.WithBatchSize(pageStepRows))
	w, err := pqarrow.NewFileWriter(b.Schema(), file, properties, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	if err != nil {
		return err
	}
	return errors.Join(w.AppendKeyValueMetadata(shardFormatKey, strconv.Itoa(shardFormat)), w.Write(b), w.Close())
}
