package files

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// splitWords are the names that the Hub takes for the same split.
var splitWords = map[string]string{
	"train": "train", "training": "train",
	"validation": "validation", "valid": "validation", "val": "validation", "dev": "validation",
	"test": "test", "testing": "test", "eval": "test", "evaluation": "test",
}

// SameSplit reports whether two names are those of one split.
func SameSplit(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	return a == b || splitWords[a] != "" && splitWords[a] == splitWords[b]
}

// NamesOnlyATest reports whether a file's name, such as test_hard, says that it is for
// evaluation and not of which data set.
func NamesOnlyATest(stem string) bool {
	split := splitWords[nameBreak.Split(strings.ToLower(stem), 2)[0]]
	return split != "" && split != "train"
}

// splits are the files of a config, by split. With no sign of one, the name is "".
type splits map[string][]string

func (l Location) choose(ctx context.Context, part Part) (names []string, splitDone bool, err error) {
	configs, err := l.configs(ctx, part.Configs)
	if err != nil {
		return nil, false, err
	}
	for _, all := range configs {
		split, err := all.pick(part.Split)
		if err != nil {
			return nil, false, err
		}
		names, splitDone = append(names, all[split]...), split != "" || part.Split == "train" && l.Hub != nil
	}
	return names, splitDone, nil
}

// pick never mixes splits: that would train on a test.
func (s splits) pick(wanted string) (string, error) {
	names := slices.Sorted(maps.Keys(s))
	alike := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !SameSplit(name, wanted) })
	switch {
	case len(names) == 0:
		return "", fmt.Errorf("%w. If a script or an archive holds its rows, name the files, or on the Hub try revision = \"refs/convert/parquet\"", errNoData)
	case wanted != "" && s[wanted] != nil:
		return wanted, nil
	case wanted != "" && len(alike) == 1:
		return alike[0], nil
	case s["partial-"+wanted] != nil || wanted == "" && len(names) == 1 && strings.HasPrefix(names[0], "partial-"):
		return "", fmt.Errorf("the Hub has converted only the start of this split: read the data set's own files, or set split = \"partial-%s\" to take that start",
			strings.TrimPrefix(cmp.Or(wanted, names[0]), "partial-"))
	case len(names) == 1 && (wanted == "" || names[0] == ""):
		return names[0], nil
	case wanted == "":
		return "", fmt.Errorf("it has the splits %s: set split to one of them", strings.Join(names, ", "))
	default:
		return "", fmt.Errorf("it has no split %q, only %s", wanted, strings.Join(names, ", "))
	}
}

// configs returns the splits of each wanted config, or of the default one.
func (l Location) configs(ctx context.Context, wanted []string) (chosen []splits, err error) {
	described, err := l.readCard(ctx)
	if err != nil {
		return nil, err
	}
	if len(described) == 0 {
		if described, err = l.folderConfigs(wanted != nil); err != nil {
			return nil, err
		}
	}
	var names, defaults []string
	for _, c := range described {
		if names = append(names, c.Name); c.Default || c.Name == "default" || len(described) == 1 {
			defaults = []string{c.Name}
		}
	}
	if wanted == nil {
		if wanted = defaults; wanted == nil {
			return nil, fmt.Errorf("it has the configs %s: set config to one or more of them", strings.Join(names, ", "))
		}
	}
	for _, name := range wanted {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("it has no config %q, only %s", name, strings.Join(names, ", "))
		}
		s, err := l.splitsOf(described[i])
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, s)
	}
	return chosen, nil
}

// converted is a file as the Hub's own conversion names it.
var converted = regexp.MustCompile(`^[^/]+/([^/]+)/\d{4}\.parquet$`)

// folderConfigs takes the top folders for configs if one is asked for, or if the
// Hub has laid them out so.
func (l Location) folderConfigs(asked bool) ([]config, error) {
	names, err := l.dataFiles(path.Join(l.Name, "**"))
	var configs []config
	for _, name := range names {
		top, _, nested := strings.Cut(strings.TrimPrefix(name, l.Name+"/"), "/")
		if nested && (asked || converted.MatchString(name)) && (configs == nil || configs[len(configs)-1].Name != top) {
			configs = append(configs, config{Name: top, Dir: top})
		}
	}
	if configs == nil {
		return []config{{Name: "default"}}, err
	}
	return configs, err
}

func (l Location) splitsOf(c config) (splits, error) {
	found := splits{}
	if c.Files == nil {
		names, err := l.dataFiles(path.Join(l.Name, c.Dir, "**"))
		for _, name := range names {
			split := splitInName(strings.TrimPrefix(name, path.Join(l.Name, c.Dir)))
			if m := converted.FindStringSubmatch(name); m != nil {
				split = m[1]
			}
			found[split] = append(found[split], name)
		}
		if len(found) > 1 {
			delete(found, "")
		}
		return found, err
	}
	for _, f := range c.Files {
		for _, pattern := range f.Paths {
			names, err := l.dataFiles(path.Join(l.Name, c.Dir, pattern))
			if err != nil {
				return nil, err
			}
			if len(names) > 0 {
				found[f.Split] = append(found[f.Split], names...)
			}
		}
	}
	return found, nil
}

var (
	shardName = regexp.MustCompile(`(?:^|/)data/([^/]+)-\d{5}-of-\d{5}[^/]*$`)
	nameBreak = regexp.MustCompile(`[-._ 0-9/]+`)
)

// splitInName keeps the word that a name uses: MMLU has both a dev and a val.
func splitInName(name string) string {
	if m := shardName.FindStringSubmatch(name); m != nil {
		return m[1]
	}
	for _, word := range nameBreak.Split(strings.ToLower(name), -1) {
		if splitWords[word] != "" {
			return word
		}
	}
	return ""
}
