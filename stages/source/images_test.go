package source_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"pathfinder/internal/picture"
	"pathfinder/internal/stage"
	"pathfinder/stages/source"
)

// drawing is a PNG file, a different one for each width.
func drawing(width int) string {
	var buf bytes.Buffer
	must(0, png.Encode(&buf, image.NewGray(image.Rect(0, 0, width, 2))))
	return buf.String()
}

func zipped(members map[string]string) string {
	var buf bytes.Buffer
	w := zip.NewWriter(&buf)
	for name, content := range members {
		must(must(w.Create(name)).Write([]byte(content)))
	}
	must(0, w.Close())
	return buf.String()
}

func saveAll(t *testing.T, files map[string]string) (dir string) {
	dir = t.TempDir()
	for name, content := range files {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		save(t, dir, name, content)
	}
	return dir
}

func hashFile(path string) (string, error) {
	data, err := os.ReadFile(path)
	return fmt.Sprintf("%x", data), err
}

// run reads as a run does, and gives the widths of each row's stored images.
func run(t *testing.T, s *source.Stage) (widths string, drops []string, facts stage.Facts, err error) {
	store := t.TempDir()
	if facts, err = s.Prepare(t.Context(), stage.Env{Store: store, Hash: hashFile, Fingerprint: hashFile}); err != nil {
		return "", nil, nil, err
	}
	rows, drops, err := collect(t, s)
	for _, row := range rows {
		widths += row.Question
		for _, name := range row.Images {
			widths += fmt.Sprint(" ", must(picture.In(store).Image(name)).Bounds().Dx())
		}
		if widths += ";"; strings.Contains(string(row.Meta), ".png") {
			t.Errorf("a path stays in %s", row.Meta)
		}
	}
	return widths, drops, facts, err
}

func TestImagesFromEveryPlace(t *testing.T) {
	type embedded struct {
		Bytes []byte `parquet:"bytes"`
		Path  string `parquet:"path"`
	}
	type row struct {
		Question string     `parquet:"question"`
		Answer   string     `parquet:"answer"`
		Images   []embedded `parquet:"images,list"`
	}
	var table bytes.Buffer
	one, two := embedded{[]byte(drawing(1)), "/home/author/1.png"}, embedded{Path: "2.png"}
	must(0, parquet.Write(&table, []row{{"none", "x", nil}, {"both", "x", []embedded{one, two}}}))
	const list = "question,answer,image\nnone,x,\nboth,x,1.png; 2.png"
	pair := func(folder string) map[string]string {
		return map[string]string{folder + "1.png": drawing(1), folder + "2.png": drawing(2)}
	}
	with := func(files map[string]string, name, content string) map[string]string {
		files[name] = content
		return files
	}
	for name, c := range map[string]struct {
		files      map[string]string
		path, root string
	}{
		"beside":         {with(pair(""), "q.csv", list), "q.csv", ""},
		"in images/":     {with(pair("set/images/"), "set/q.csv", list), "*/q.csv", ""},
		"in image_root":  {with(pair("scans/"), "set/q.csv", list), "set/q.csv", "scans"},
		"in imgs.zip":    {map[string]string{"imgs.zip": zipped(pair("imgs/")), "q.csv": list}, "q.csv", ""},
		"in a named zip": {map[string]string{"all.zip": zipped(pair("any/")), "q.csv": list}, "q.csv", "all.zip"},
		"all in one zip": {map[string]string{"all.zip": zipped(with(pair("set/"), "set/qa/q.csv", list))}, "all.zip/**/*.csv", ""},
		"embedded":       {map[string]string{"q.parquet": table.String(), "2.png": drawing(2)}, "q.parquet", ""},
		"two columns":    {with(pair("a/"), "q.csv", "question,answer,image_1,image_2\nnone,x,,\nboth,x,a\\1.png,a/2"), "q.csv", ""},
	} {
		dir := saveAll(t, c.files)
		s := source.New(filepath.Join(dir, c.path))
		if c.root != "" {
			s.ImageRoot = stage.Path(filepath.Join(dir, c.root))
		}
		if got, drops, _, err := run(t, s); got != "none;both 1 2;" {
			t.Errorf("%s: got %q, %q, %v", name, got, drops, err)
		}
	}
}

func TestABadImageRejectsItsRowByName(t *testing.T) {
	dir := saveAll(t, map[string]string{"private.png": drawing(9), "set/good.png": drawing(1), "set/broken.png": drawing(3)[:40], "set/huge.png": ""})
	must(0, os.Symlink("../private.png", filepath.Join(dir, "set/link.png")))
	must(0, os.Symlink(dir, filepath.Join(dir, "set/up")))
	must(0, os.Symlink("good.png", filepath.Join(dir, "set/alias.png")))
	must(0, os.Truncate(filepath.Join(dir, "set/huge.png"), picture.MaxBytes+1))
	const outside = "it is outside the image folder"
	for path, want := range map[string]string{
		"absent.png":                      "image absent.png: it is not in the image folder",
		"broken.png":                      "image broken.png: the PNG file cannot be read",
		"huge.png":                        "over the limit of 256 MiB",
		"../private.png":                  outside,
		"a/../../private.png":             outside,
		"link.png":                        outside,
		"up/private.png":                  outside,
		filepath.Join(dir, "private.png"): "image private.png: " + outside,
	} {
		text := fmt.Sprintf("question,answer,image\nq,x,alias.png\nbad,x,%s\nr,x,%s", path, filepath.Join(dir, "set/good.png"))
		got, drops, _, err := run(t, source.New(string(save(t, dir, "set/q.csv", text))))
		if got != "q 1;r 1;" || len(drops) != 1 || !strings.Contains(drops[0], want) || strings.Contains(drops[0], dir) {
			t.Errorf("%s: got %q, %q, %v", path, got, drops, err)
		}
	}
}

func TestIDsDoNotDependOnTheImagesBeingThere(t *testing.T) {
	const text = "question,answer,image\nq,x,1.png\nq,x,2.png"
	ids := func(files map[string]string, images bool) (ids []string) {
		s := source.New(filepath.Join(saveAll(t, files), "q.csv"))
		s.Images = images
		rows, _, _ := preview(t, s)
		for _, row := range rows {
			if ids = append(ids, row.ID); !images && len(row.Images) > 0 {
				t.Errorf("images = false gave %v", row.Images)
			}
		}
		return ids
	}
	want := ids(map[string]string{"q.csv": text, "1.png": drawing(1), "2.png": drawing(2)}, true)
	if len(want) != 2 || !slices.Equal(want, ids(map[string]string{"q.csv": text}, true)) || !slices.Equal(want, ids(map[string]string{"q.csv": text}, false)) {
		t.Errorf("the ids differ from %v", want)
	}
}
