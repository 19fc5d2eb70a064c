// Package fuzztest is what the fuzz targets share. A target's seeds run with the
// other tests, and `make fuzz` searches from them. A search also fails on an input
// that takes over ten seconds.
package fuzztest

import (
	"os"
	"path/filepath"
	"runtime/metrics"
	"testing"
)

// Within fails if work allocates more than so many bytes, as it does when it believes
// a size that its input states, or copies again what it has read.
func Within(t *testing.T, bytes int, work func()) {
	t.Helper()
	before := allocated()
	work()
	if took := allocated() - before; took > bytes {
		t.Fatalf("it allocated %d bytes, and %d should do", took, bytes)
	}
}

func allocated() int {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// Files returns the content of the files that match a pattern, for seeds.
func Files(f *testing.F, pattern string) (contents [][]byte) {
	f.Helper()
	paths, _ := filepath.Glob(pattern) // a bad pattern matches nothing
	if len(paths) == 0 {
		f.Fatalf("no file matches %s", pattern)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		contents = append(contents, data)
	}
	return contents
}
