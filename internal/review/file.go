package review

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"pathfinder/internal/stored"
)

// FileName is the file of answers that lies beside a pipeline.
const FileName = "reviews.jsonl"

const format = 1

// Append adds an answer to the file, and returns once it is on disk. Any number
// of processes may do so at once.
func Append(path string, a Answer) (err error) {
	if err := a.Check(); err != nil {
		return err
	}
	a.Format, a.Time = format, time.Now().UTC().Truncate(time.Second)
	line, err := json.Marshal(a)
	if err != nil {
		return err
	}
	lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if endsMidLine(file) {
		line = append([]byte{'\n'}, line...)
	}
	if _, err := file.Write(append(line, '\n')); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), dir.Sync(), dir.Close())
}

func endsMidLine(file *os.File) bool {
	last := []byte{'\n'}
	if size, _ := file.Seek(0, io.SeekEnd); size > 0 {
		_, _ = file.ReadAt(last, size-1) // the write that follows meets any fault
	}
	return last[0] != '\n'
}

// Read reads the file, if there is one. It passes over a line that was cut
// short, which no reviewer was told was saved. Any other bad line is an error.
func Read(path string) (Answers, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	all, number := Answers{}, 0
	for line := range bytes.Lines(data) {
		number++
		// Files that were joined may have a byte order mark, or no break, between them.
		for decoder := json.NewDecoder(bytes.NewReader(bytes.Trim(line, "\ufeff\x00\r\n"))); ; {
			var a Answer
			var text json.RawMessage
			err := decoder.Decode(&text)
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				break
			}
			if err == nil {
				err = cmp.Or(stored.DecodeJSON(text, format, &a), a.Check())
			}
			if err != nil {
				return nil, fmt.Errorf("%s, line %d: %w", path, number, err)
			}
			all.add(a)
		}
	}
	return all, nil
}
