package dataset

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Shards are small and many, and Arrow's writer spends more on buffers for each than
// on compressing it. So Arrow states the schema, and the pages are written here: plain
// values under zstd, since on prose dictionaries and statistics only cost time.

const (
	parquetMagic = "PAR1"
	pageBytes    = 1 << 20
)

var outlines sync.Map // of a schema's text to its *outline

// idleWriters has one for each core, since more would take memory and be no faster.
// A sync.Pool would lose their buffers at every other collection.
var idleWriters = sync.OnceValue(func() chan *shardWriter {
	idle := make(chan *shardWriter, runtime.GOMAXPROCS(0))
	for range cap(idle) {
		compressor, _ := zstd.NewWriter(nil, // the options are valid
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(pageBytes),
			zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(false))
		idle <- &shardWriter{compressor: compressor}
	}
	return idle
})

// Marshal returns a batch as a Parquet file. The same rows give the same bytes.
func Marshal(b Batch) ([]byte, error) {
	o, err := outlineOf(b)
	if err != nil {
		return nil, err
	}
	if b.NumRows() == 0 {
		return bytes.Clone(o.empty), nil
	}
	w := <-idleWriters()
	defer func() { idleWriters() <- w }()

	w.file = append(w.file[:0], parquetMagic...)
	group := format.RowGroup{NumRows: b.NumRows(), FileOffset: int64(len(w.file))}
	for j, column := range b.Columns() {
		leaves, err := shred(column, b.Schema().Field(j).Nullable, 0, 0)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", b.ColumnName(j), err)
		}
		for _, leaf := range leaves {
			chunk, err := w.writeChunk(leaf, column.Len(), o.leaves[len(group.Columns)])
			if err != nil {
				return nil, err
			}
			group.Columns = append(group.Columns, format.ColumnChunk{MetaData: chunk})
			group.TotalByteSize += chunk.TotalUncompressedSize
			group.TotalCompressedSize += chunk.TotalCompressedSize
		}
	}
	footer := o.footer
	footer.NumRows, footer.RowGroups = b.NumRows(), []format.RowGroup{group}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	return slices.Concat(w.file, encoded, binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), []byte(parquetMagic)), err
}

// outline is what all the files of one schema share.
type outline struct {
	empty  []byte // the file of no rows
	footer format.FileMetaData
	leaves []format.ColumnMetaData
}

func outlineOf(b Batch) (*outline, error) {
	key := b.Schema().String()
	if known, ok := outlines.Load(key); ok {
		return known.(*outline), nil
	}
	var buf bytes.Buffer
	w, err := pqarrow.NewFileWriter(b.Schema(), &buf, nil, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	if err != nil {
		return nil, err
	}
	if err := w.Write(b.NewSlice(0, 0)); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	o := &outline{empty: buf.Bytes()}
	end := len(o.empty) - 4 - len(parquetMagic)
	start := end - int(binary.LittleEndian.Uint32(o.empty[end:]))
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), o.empty[start:end], &o.footer); err != nil {
		return nil, err
	}
	for _, c := range o.footer.RowGroups[0].Columns {
		o.leaves = append(o.leaves, format.ColumnMetaData{
			Type: c.MetaData.Type, PathInSchema: c.MetaData.PathInSchema,
			Encoding: []format.Encoding{format.Plain, format.RLE}, Codec: format.Zstd,
		})
	}
	outlines.Store(key, o)
	return o, nil
}

// shardWriter keeps its buffers from one shard to the next.
type shardWriter struct {
	compressor             *zstd.Encoder
	page                   page
	body, compressed, file []byte
}

func (w *shardWriter) writeChunk(l leaf, rows int, chunk format.ColumnMetaData) (format.ColumnMetaData, error) {
	chunk.DataPageOffset = int64(len(w.file))
	for row := 0; row < rows; {
		w.page.reset()
		for ; row < rows && len(w.page.values) < pageBytes; row++ {
			l.put(&w.page, row, 0)
		}
		w.body = w.page.appendTo(w.body[:0], l)
		w.compressed = w.compressor.EncodeAll(w.body, w.compressed[:0])
		header, err := thrift.Marshal(new(thrift.CompactProtocol), &format.PageHeader{
			Type: format.DataPage, UncompressedPageSize: int32(len(w.body)), CompressedPageSize: int32(len(w.compressed)),
			DataPageHeader: thrift.New(format.DataPageHeader{
				NumValues: int32(len(w.page.definitions)), Encoding: format.Plain,
				DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
			}),
		})
		if err != nil {
			return chunk, err
		}
		w.file = append(append(w.file, header...), w.compressed...)
		chunk.NumValues += int64(len(w.page.definitions))
		chunk.TotalUncompressedSize += int64(len(header) + len(w.body))
	}
	chunk.TotalCompressedSize = int64(len(w.file)) - chunk.DataPageOffset
	return chunk, nil
}
