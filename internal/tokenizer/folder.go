package tokenizer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/tidwall/gjson"
)

// SpecName is the one file that every tokenizer has.
const SpecName = "tokenizer.json"

const (
	tokenizerConfigName  = "tokenizer_config.json"
	specialTokensName    = "special_tokens_map.json"
	templateName         = "chat_template.jinja"
	templateJSONName     = "chat_template.json"
	generationConfigName = "generation_config.json"
	modelConfigName      = "config.json"
)

// An image processor's settings are in the first, under "image_processor", or else in the second.
const (
	ProcessorName    = "processor_config.json"
	PreprocessorName = "preprocessor_config.json"
)

// Files names what, beside config.json, says how a model turns text and images
// into tokens, chats and stops. A folder need not have them all.
var Files = []string{SpecName, tokenizerConfigName, specialTokensName, templateName, templateJSONName, generationConfigName, ProcessorName, PreprocessorName}

// folder is the contents of a model's text files. An absent file is empty.
type folder struct {
	tokenizer, tokenizerConfig, specialTokens gjson.Result
	generationConfig, modelConfig             gjson.Result
	templateJSON                              gjson.Result
	template                                  string
}

func readFolder(dir string) (*folder, error) {
	f := new(folder)
	var err error
	if f.template, err = readOptional(filepath.Join(dir, templateName)); err != nil {
		return nil, err
	}
	for _, file := range []struct {
		name string
		into *gjson.Result
	}{
		{SpecName, &f.tokenizer},
		{tokenizerConfigName, &f.tokenizerConfig},
		{specialTokensName, &f.specialTokens},
		{templateJSONName, &f.templateJSON},
		{generationConfigName, &f.generationConfig},
		{modelConfigName, &f.modelConfig},
	} {
		path := filepath.Join(dir, file.name)
		text, err := readOptional(path)
		if err != nil {
			return nil, err
		}
		if text != "" && !json.Valid([]byte(text)) { // gjson's own check has no limit on depth
			return nil, fmt.Errorf("%s is not valid JSON: it may be cut off", path)
		}
		*file.into = gjson.Parse(text)
	}
	if !f.tokenizer.Exists() {
		return nil, fmt.Errorf("%s has no %s", dir, SpecName)
	}
	return f, nil
}

func readOptional(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

// chatTemplate looks in the three places where transformers has kept it, newest first.
func (f *folder) chatTemplate() string {
	inConfig := f.tokenizerConfig.Get("chat_template")
	if inConfig.IsArray() {
		inConfig = inConfig.Get(`#(name=="default").template`)
	}
	return cmp.Or(f.template, f.templateJSON.Get("chat_template").Str, inConfig.Str)
}

// namedToken returns the text of a token such as "eos_token", or "".
func (f *folder) namedToken(name string) string {
	inConfig, inMap := f.tokenizerConfig.Get(name), f.specialTokens.Get(name)
	return cmp.Or(inConfig.Str, inConfig.Get("content").Str, inMap.Str, inMap.Get("content").Str)
}

// eosIDs returns the first eos_token_id that is set, whether a number or a list.
func (f *folder) eosIDs() []gjson.Result {
	for _, config := range []gjson.Result{f.generationConfig, f.modelConfig, f.modelConfig.Get("text_config")} {
		if ids := config.Get("eos_token_id").Array(); len(ids) > 0 {
			return ids
		}
	}
	return nil
}

// maxID is far beyond any vocabulary, and keeps a damaged id from sizing a table.
const maxID = 1 << 22

func parseID(value gjson.Result) (int32, error) {
	id, err := strconv.ParseInt(value.String(), 10, 32)
	if err != nil || id < 0 || id > maxID {
		return 0, fmt.Errorf("%s is not a token id", cmp.Or(value.Raw, "nothing"))
	}
	return int32(id), nil
}
