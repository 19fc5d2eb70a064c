package kernels

// Alignment divides the offset of every tensor that a Block hands out.
const Alignment = 256

// Use says what a Block is for, so that a backend can place it well.
type Use uint8

// The uses of memory.
const (
	// Working memory is on the device.
	Working Use = iota
	// Weights are on the device, and only Upload and AdamW write to them, so a
	// backend may keep them in a faster layout.
	Weights
	// Host memory is large and slow to reach. Only Storage and AdamW touch it.
	Host
)

// Memory is an allocation, of a type that its Backend knows.
type Memory interface{ Free() }

// Block is one allocation, planned before it is made: take all its tensors with
// New, look at Size, then Alloc.
type Block struct {
	Use    Use
	Size   int
	Memory Memory // nil until Alloc
}

// New plans a tensor in b.
func (b *Block) New(d DType, rows, cols int) Tensor {
	if b.Memory != nil {
		panic("kernels: New after Alloc")
	}
	t := Tensor{Block: b, Offset: b.Size, DType: d, Rows: rows, Cols: cols, Stride: cols}
	b.Size += RoundUp(t.Bytes(), Alignment)
	return t
}

// Alloc backs b's tensors with zeroed memory.
func (b *Block) Alloc(s Storage) (err error) {
	if b.Size > 0 {
		b.Memory, err = s.Alloc(b.Size, b.Use)
	}
	return err
}

// Free releases b's memory, if it has any. b can be allocated again.
func (b *Block) Free() {
	if b.Memory != nil {
		b.Memory.Free()
		b.Memory = nil
	}
}

// CeilDiv returns how many runs of the given size cover n.
func CeilDiv(n, size int) int { return (n + size - 1) / size }

// RoundUp returns the least multiple of size that is at least n.
func RoundUp(n, size int) int { return CeilDiv(n, size) * size }

// Rerun is the Recording of a backend that gains nothing by recording.
type Rerun func()

// Replay makes the calls again.
func (r Rerun) Replay() { r() }

// Free does nothing.
func (Rerun) Free() {}
