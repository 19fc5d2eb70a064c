package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"reflect"

	"github.com/zeebo/xxh3"
)

// Digest is a SHA-256 hash.
type Digest [sha256.Size]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Uint64 is the start of the hash as a number, such as a row's seed.
func (d Digest) Uint64() uint64 { return binary.BigEndian.Uint64(d[:]) }

// Hash names the content of a row, or of any value that a column can hold.
func Hash(row any) Digest {
	return sha256.Sum256(appendValue(make([]byte, 0, 2048), reflect.ValueOf(row)))
}

// Fingerprint tells rows apart, at a fraction of the cost of a [Hash]. It is no
// defence against rows that are made to collide, so nothing is stored under it.
type Fingerprint = xxh3.Uint128

// Hasher fingerprints many rows with one buffer.
type Hasher struct{ scratch []byte }

// Sum returns the fingerprint of what the parts of a row point to, and about how
// many bytes they take. It passes over a nil pointer.
func (h *Hasher) Sum(parts ...any) (Fingerprint, int) {
	b := h.scratch[:0]
	for _, part := range parts {
		if v := reflect.Indirect(reflect.ValueOf(part)); v.IsValid() {
			b = appendValue(b, v)
		}
	}
	h.scratch = b
	return xxh3.Hash128(b), len(b)
}

// appendValue writes every length before its content, so that unlike values of
// one type never encode alike.
func appendValue(b []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.String:
		text := v.String()
		return append(binary.AppendUvarint(b, uint64(len(text))), text...)
	case reflect.Bool:
		if v.Bool() {
			return append(b, 1)
		}
		return append(b, 0)
	case reflect.Int, reflect.Int32, reflect.Int64:
		return binary.AppendVarint(b, v.Int())
	case reflect.Uint8:
		return append(b, byte(v.Uint()))
	case reflect.Float32, reflect.Float64:
		return binary.BigEndian.AppendUint64(b, math.Float64bits(v.Float()))
	case reflect.Pointer:
		if v.IsNil() {
			return append(b, 0)
		}
		return appendValue(append(b, 1), v.Elem())
	case reflect.Slice, reflect.Array:
		b = binary.AppendUvarint(b, uint64(v.Len()))
		if v.Type() == rawJSON {
			return append(b, v.Bytes()...)
		}
		for i := range v.Len() {
			b = appendValue(b, v.Index(i))
		}
		return b
	case reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Fields builds a StructField for each, on every row
			b = appendValue(b, v.Field(i))
		}
		return b
	default:
		panic(fmt.Sprintf("dataset: cannot hash a %s", v.Type()))
	}
}
