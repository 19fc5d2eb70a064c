package picture

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sourcegraph/conc/iter"
)

func TestAnImageIsStoredOnce(t *testing.T) {
	dir := t.TempDir()
	files := []string{"colour.bmp", "colour.tiff", "colour.dcm", "colour.bmp", "colour.bmp", "colour.tiff"}
	names := iter.Map(files, func(name *string) string { return must(In(dir).AddFile("testdata/" + *name)) })
	stored := must(filepath.Glob(filepath.Join(dir, "*", "*")))
	if len(stored) != 1 || stored[0] != filepath.Join(dir, Folder, names[0]) || must(In(dir).AddFile(stored[0])) != names[5] {
		t.Errorf("%v are stored as %v", names, stored)
	}
	if other := In(t.TempDir()); other.FileSize(must(other.Add(fixture(files[0])))) == 0 {
		t.Error("a second store was not given the image")
	}
}

func TestADamagedImageIsNoticedAndMadeAgain(t *testing.T) {
	dir := t.TempDir()
	l := In(dir)
	name := must(l.Add(fixture("grey.jpg")))
	if err := os.WriteFile(filepath.Join(dir, Folder, name), make([]byte, l.FileSize(name)), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, _, err := l.Size(name); err == nil || !strings.Contains(err.Error(), "damaged") || errors.Is(err, ErrBad) {
		t.Errorf("got %v", err)
	}
	if _, err := l.Bytes(name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("it still counts as there: %v", err)
	}
	must(l.Image(must(l.Add(fixture("grey.jpg")))))
}

func TestOnlyNamesAreRead(t *testing.T) {
	if _, err := In(".").Bytes("../testdata/grey.png"); err == nil || !strings.Contains(err.Error(), "not the name") {
		t.Errorf("got %v", err)
	}
}

func TestAFileOverTheLimitIsNotRead(t *testing.T) {
	f := must(os.Create(filepath.Join(t.TempDir(), "slide.tiff")))
	if err := errors.Join(f.Truncate(MaxBytes+1), f.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(f.Name()); !errors.Is(err, ErrBad) || !strings.Contains(err.Error(), "257 MiB, and the limit is 256") {
		t.Errorf("got %v", err)
	}
}

func TestScaledKeepsShapeAndFormat(t *testing.T) {
	l := In(t.TempDir())
	for file, want := range map[string]string{"colour.jpg": "image/jpeg", "colour.bmp": "image/png"} {
		data, mediaType, err := l.Scaled(must(l.Add(fixture(file))), 20)
		if size := must(Decode(data)).Rect.Size(); err != nil || mediaType != want || MediaType(nameOf(data)) != want || size.X != 20 || size.Y != 11 {
			t.Errorf("%s: %v, %s, %v", file, size, mediaType, err)
		}
	}
}
