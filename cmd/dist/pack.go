package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"slices"
	"time"
)

// pack returns a .tar.gz of one folder. It holds no owner and no real time, so the
// same files give the same bytes.
func pack(folder string, files map[string][]byte) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{
			Name: folder + "/" + name, Size: int64(len(files[name])), Mode: 0o644,
			ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), // tar warns of the epoch itself
		}
		if name == executable {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipper.Close())
	return packed.Bytes(), err
}
