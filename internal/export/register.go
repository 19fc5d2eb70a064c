package export

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"pathfinder/internal/dataset"
)

// register tells LLaMA-Factory of a file, under the file's name, in the list of
// data sets beside it. The list's other entries stay.
func register(file string, hasImages bool) error {
	path := filepath.Join(filepath.Dir(file), "dataset_info.json")
	entries := map[string]json.RawMessage{}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &entries)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) || entries == nil {
		return errors.Join(fmt.Errorf("%s is not a list of data sets that can be added to", path), err)
	}
	columns := map[string]string{"messages": "messages"}
	if hasImages {
		columns["images"] = "images"
	}
	name := filepath.Base(file)
	entries[strings.TrimSuffix(name, filepath.Ext(name))], err = json.Marshal(map[string]any{
		"file_name": name, "formatting": "sharegpt", "columns": columns,
		"tags": map[string]string{"role_tag": "role", "content_tag": "content", "user_tag": "user", "assistant_tag": "assistant"},
	})
	if err != nil {
		return err
	}
	if text, err = dataset.IndentedJSON(entries); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o666)
}
