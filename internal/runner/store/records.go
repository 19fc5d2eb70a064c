package store

import (
	"bytes"
	"encoding/json"
	"os"

	"pathfinder/internal/dataset"
)

// Recall reads what was recorded under a key. A damaged record is a miss.
func (s *Store) Recall(key dataset.Digest, into any) bool {
	return readRecord(s.fanOut("actions", key.String()), into)
}

// Record notes what an action produced on the way to a folder's result. All that
// it names must be stored first.
func (s *Store) Record(folder string, key dataset.Digest, output any) error {
	if s.Trial != "" {
		return nil
	}
	if err := s.journal(folder, key); err != nil {
		return err
	}
	return s.writeRecord(s.fanOut("actions", key.String()), output)
}

// writeRecord writes a line of JSON, and then its hash.
func (s *Store) writeRecord(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.write(path, append(data, "\n"+hashOf(data)...))
}

func readRecord(path string, into any) bool {
	text, _ := os.ReadFile(path) // nothing matches no hash
	data, hash, _ := bytes.Cut(text, []byte("\n"))
	return string(hash) == hashOf(data) && json.Unmarshal(data, into) == nil
}
