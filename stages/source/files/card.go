package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"

	"go.yaml.in/yaml/v3"

	"pathfinder/internal/hub"
)

const maxCardBytes = 8 << 20

var frontMatter = regexp.MustCompile(`(?s)^\x{FEFF}?\s*---\r?\n(.*?)\r?\n---`)

// config is one of a data set's, as its card describes it.
type config struct {
	Name    string           `yaml:"config_name"`
	Default bool             `yaml:"default"`
	Dir     string           `yaml:"data_dir"`
	Files   oneOrMore[split] `yaml:"data_files"`
}

// split is written as an object, or as just its path.
type split struct {
	Split string            `yaml:"split"`
	Paths oneOrMore[string] `yaml:"path"`
}

func (s *split) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*s = split{"train", []string{node.Value}}
		return nil
	}
	type plain split
	return node.Decode((*plain)(s))
}

type oneOrMore[T any] []T

func (l *oneOrMore[T]) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return node.Decode((*[]T)(l))
	}
	*l = make([]T, 1)
	return node.Decode(&(*l)[0])
}

func (l Location) readCard(ctx context.Context) ([]config, error) {
	name := path.Join(l.Name, hub.CardName)
	if _, err := l.Size(name); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	in, err := l.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	text, err := io.ReadAll(io.LimitReader(in, maxCardBytes))
	header := frontMatter.FindSubmatch(text)
	if err != nil || header == nil {
		return nil, err
	}
	var card struct{ Configs []config }
	if err := yaml.Unmarshal(header[1], &card); err != nil {
		return nil, fmt.Errorf("the configs in its %s cannot be read, so name its files in path: %w", hub.CardName, err)
	}
	return card.Configs, nil
}
