// Package stored holds what all the files that pf keeps have in common: a format
// with a version, and a folder that must take them.
package stored

import (
	"encoding/json"
	"errors"
	"fmt"
)

// ErrNewer marks a file that is sound for all we know, and so must be left as it is.
var ErrNewer = errors.New("a newer pf wrote it, so upgrade this one")

// CheckFormat fails unless a file has the format that this code reads.
func CheckFormat(found, reads int) error {
	switch {
	case found > reads:
		return fmt.Errorf("it has format %d, and this pf reads format %d: %w", found, reads, ErrNewer)
	case found != reads:
		return errors.New("it states no known format: it is damaged, or pf did not write it")
	}
	return nil
}

// DecodeJSON reads an object whose member "format" is its version. That is looked at
// first, since a newer format may give any other member another type.
func DecodeJSON(data []byte, reads int, into any) error {
	var head struct {
		Format int `json:"format"`
	}
	err := json.Unmarshal(data, &head)
	if err == nil {
		if err := CheckFormat(head.Format, reads); err != nil {
			return err
		}
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}
