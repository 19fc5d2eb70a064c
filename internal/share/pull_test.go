package share

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"pathfinder/internal/dataset"
)

func TestPullRefusesABadManifest(t *testing.T) {
	good := describe("a", []byte("text"))
	named := func(name string) dataset.File { return dataset.File{Name: name, Hash: good.Hash, Size: good.Size} }
	for want, files := range map[string][]dataset.File{
		`"../a", which is outside`:          {named("../a")},
		`"/a", which is outside`:            {named("/a")},
		`"b/../a", which is outside`:        {named("b/../a")},
		`"..\\a", which is outside`:         {named(`..\a`)},
		`"", which is outside`:              {named("")},
		`".git/hooks/a", which is hidden`:   {named(".git/hooks/a")},
		`"_manifest.json", which is hidden`: {named(dataset.ManifestFile)},
		`"a", which is hidden`:              {good, good},
		`"a/b", which is hidden`:            {good, named("a/b")},
		"no SHA-256":                        {{Name: "a", Hash: "../../a", Size: 4}},
		"a is damaged":                      {{Name: "a", Hash: good.Hash, Size: 2}},
		"lacks b":                           {named("b")},
		"escapes":                           {named("link")},
	} {
		parent := t.TempDir()
		from, to := filepath.Join(parent, "from"), filepath.Join(parent, "to")
		manifest := must(dataset.IndentedJSON(dataset.Manifest{Format: dataset.ManifestFormat, Pushed: true, Files: files}))
		check(t, errors.Join(os.Mkdir(from, 0o777), os.WriteFile(filepath.Join(from, dataset.ManifestFile), manifest, 0o666),
			os.WriteFile(filepath.Join(from, "a"), []byte("text"), 0o666), os.WriteFile(filepath.Join(parent, "a"), []byte("text"), 0o666),
			os.Symlink("../a", filepath.Join(from, "link"))))
		_, err := Pull(t.Context(), from, to, quiet)
		wantError(t, err, want)
		if left, _ := os.ReadDir(to); len(left) > 0 {
			t.Errorf("%s: the pull left %v", want, left)
		}
	}
}

func TestPullRefusesANewerFormat(t *testing.T) {
	from := t.TempDir()
	check(t, os.WriteFile(filepath.Join(from, dataset.ManifestFile), []byte(`{"format": 99, "pushed": true}`), 0o666))
	_, err := Pull(t.Context(), from, t.TempDir(), quiet)
	wantError(t, err, "has format 99")
}

func TestAddressesThatNameNoPlace(t *testing.T) {
	for address, want := range map[string]string{
		"": "cannot be read", "s3://key:secret@bucket/a": "not in the address", "s3:///a": "names no place",
		"https://example.org/a": "names no place", "hf://datasets/org/name": "hf upload",
	} {
		_, err := locate(t.Context(), address, true)
		if wantError(t, err, want); !errors.Is(err, ErrAddress) {
			t.Errorf("%q: %v", address, err)
		}
	}
}
