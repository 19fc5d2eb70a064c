package stage

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Setting is an exported field with a pf tag; those of an embedded struct are
// the block's own. Its default is its value in a new block.
//
//	Rate  float64 `pf:"learning_rate" above:"0" doc:"Peak learning rate."`
//	Input Input   `pf:"input,required"`
//	Jobs  int     `pf:"concurrency,nokey" min:"1"`
//	Kind  string  `pf:"precision,nokey" enum:"auto,bf16,fp32"`
//	LoRA  *LoRA   `pf:"lora"`
//
// The tags min and max bound a number inclusively, above and below do so
// exclusively, and enum lists the strings allowed.
//
// A setting is a string, bool, integer, float, one of the types below, or a
// slice, string-keyed map, struct or pointer of those. An object that names some
// of a struct's settings keeps the defaults of the rest. Null makes a pointer
// nil, and leaves anything else at its default.
//
// A field whose type is a [Service]'s, such as *llm.Block, refers to a block of
// that kind. If it is required and not given, the pipeline's only one is used.
type Setting struct {
	Name     string
	Required bool
	NoKey    bool // not in the cache key: it cannot change the output, or enters as a fact
	Field    reflect.StructField
}

// SettingsOf lists the settings of a struct type.
func SettingsOf(t reflect.Type) []Setting {
	var settings []Setting
	for _, f := range reflect.VisibleFields(t) {
		if tag, ok := f.Tag.Lookup("pf"); ok {
			words := strings.Split(tag, ",")
			settings = append(settings, Setting{
				Name:     words[0],
				Required: slices.Contains(words[1:], "required"),
				NoKey:    slices.Contains(words[1:], "nokey"),
				Field:    f,
			})
		}
	}
	return settings
}

// Defaulter is a struct of settings that is off by default, yet has defaults of
// its own once it is switched on.
type Defaulter interface {
	SetDefaults()
}

// Input refers to the stages whose rows a stage reads, by address: one, a list,
// or all of a for_each block. The runner does the reading.
type Input []string

// Path is a file or folder, made absolute: it was relative to the file that
// states it, or to the current folder if it came from --var. A URL is left as it
// is. A path is never in the key: add [Env.Hash] of it to the facts.
type Path string

// Model is a Hub id, a folder, or a stage that makes a model. By the time of
// Prepare exactly one of Hub and Dir is set. The content of Dir is in the key
// already; for Hub, the stage adds the commit to its facts.
type Model struct {
	Hub   string // such as "HuggingFaceTB/SmolLM2-135M-Instruct"
	Dir   string // read-only
	Stage string // the address of the stage that made Dir, if one did
}

// SettingError is a mistake in the named setting.
type SettingError struct {
	Setting, Problem string
}

func (e *SettingError) Error() string { return e.Setting + ": " + e.Problem }

// Invalid reports a mistake from Check. The problem is a full sentence.
func Invalid(setting, format string, args ...any) error {
	return &SettingError{Setting: setting, Problem: fmt.Sprintf(format, args...)}
}

// NamedModel reads a name as the folder dir if that exists or the name looks like a
// path, and else as a Hub id.
func NamedModel(name, dir string) Model {
	if info, err := os.Stat(dir); err == nil && info.IsDir() || filepath.IsAbs(name) || strings.HasPrefix(name, ".") {
		return Model{Dir: dir}
	}
	return Model{Hub: name}
}
