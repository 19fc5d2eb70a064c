// Package tensorboard writes scalars as a TensorBoard event file: Event messages
// of TensorFlow's event.proto, each framed as a TFRecord.
package tensorboard

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields of Event, Summary and Summary.Value.
const (
	eventTime, eventStep, eventVersion, eventSummary = 1, 2, 3, 5
	summaryValue                                     = 1
	valueTag, valueNumber                            = 1, 2
)

// A record is a length and its checksum, the data, and the data's checksum.
const headerBytes, footerBytes = 12, 4

// Log is an event file with a record for each step, after one that names the format.
type Log struct{ Path string }

// Rewind drops the steps after one, and any record that was cut short, at which
// TensorBoard would stop reading. It makes the file if there is none, and comes before Add.
func (l Log) Rewind(step int) error {
	data, err := os.ReadFile(l.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	size := 0
	for {
		event, ok := unframe(data[size:])
		if !ok || stepOf(event) > step {
			break
		}
		size += headerBytes + len(event) + footerBytes
	}
	if size > 0 {
		return os.Truncate(l.Path, int64(size))
	}
	if err := os.WriteFile(l.Path, nil, 0o666); err != nil {
		return err
	}
	return l.write(0, eventVersion, []byte("brain.Event:2"))
}

// Add writes a step's scalars, each tagged with a prefix and its name.
func (l Log) Add(step int, prefix string, scalars map[string]float64) error {
	var summary []byte
	for _, name := range slices.Sorted(maps.Keys(scalars)) {
		value := protowire.AppendTag(appendBytes(nil, valueTag, []byte(prefix+name)), valueNumber, protowire.Fixed32Type)
		summary = appendBytes(summary, summaryValue, protowire.AppendFixed32(value, math.Float32bits(float32(scalars[name]))))
	}
	return l.write(step, eventSummary, summary)
}

// write puts the step first, where stepOf looks for it.
func (l Log) write(step int, field protowire.Number, content []byte) error {
	event := protowire.AppendVarint(protowire.AppendTag(nil, eventStep, protowire.VarintType), uint64(step))
	event = protowire.AppendTag(event, eventTime, protowire.Fixed64Type)
	event = protowire.AppendFixed64(event, math.Float64bits(float64(time.Now().UnixMicro())/1e6))
	file, err := os.OpenFile(l.Path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(frame(appendBytes(event, field, content)))
	return errors.Join(err, file.Close())
}

func stepOf(event []byte) int {
	step, _ := protowire.ConsumeVarint(event[1:])
	return int(step)
}

func appendBytes(b []byte, field protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), content)
}

func frame(event []byte) []byte {
	record := binary.LittleEndian.AppendUint64(nil, uint64(len(event)))
	record = binary.LittleEndian.AppendUint32(record, checksum(record))
	return binary.LittleEndian.AppendUint32(append(record, event...), checksum(event))
}

func unframe(data []byte) (event []byte, ok bool) {
	if len(data) < headerBytes+footerBytes {
		return nil, false
	}
	size := binary.LittleEndian.Uint64(data)
	if size == 0 || size > uint64(len(data)-headerBytes-footerBytes) {
		return nil, false
	}
	event = data[headerBytes : headerBytes+size]
	return event, binary.LittleEndian.Uint32(data[headerBytes+size:]) == checksum(event)
}

// checksum is TFRecord's masked CRC-32C.
func checksum(data []byte) uint32 {
	crc := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return (crc>>15 | crc<<17) + 0xa282ead8
}
