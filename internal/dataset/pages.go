package dataset

import (
	"math/bits"
	"sync"
)

// pageMemory is an Arrow allocator that uses memory again. It is only for a reader's
// pages, whose values are copied out before they are freed.
type pageMemory struct{}

// maxPooledBits keeps rare, large pages from being rounded up and held.
const maxPooledBits = 22

var freePages [maxPooledBits + 1]sync.Pool // by the power of two that is their capacity

func (pageMemory) Allocate(size int) []byte {
	class := bits.Len(uint(size - 1))
	if class > maxPooledBits {
		return make([]byte, size)
	}
	if page, ok := freePages[class].Get().(*[]byte); ok {
		clear((*page)[:size])
		return (*page)[:size]
	}
	return make([]byte, size, 1<<class)
}

func (m pageMemory) Reallocate(size int, page []byte) []byte {
	if size <= len(page) {
		return page[:size]
	}
	grown := m.Allocate(size)
	copy(grown, page)
	return grown // and not freed: a decoder may still point into it
}

func (pageMemory) Free(page []byte) {
	if class := bits.Len(uint(cap(page) - 1)); class <= maxPooledBits && cap(page) == 1<<class {
		freePages[class].Put(&page)
	}
}
