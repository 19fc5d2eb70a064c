//go:build slow

package picture

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func python(t *testing.T, args ...string) string {
	if os.Getenv("PF_PYTHON") == "" {
		t.Skip("set PF_PYTHON to a Python that has oracle/requirements.txt")
	}
	output, err := exec.CommandContext(t.Context(), os.Getenv("PF_PYTHON"), args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(output))
}

// expect has the oracle show the files, and returns its folder.
func expect(t *testing.T, files []string) string {
	dir := t.TempDir()
	python(t, append([]string{"../../oracle/pictures.py", dir}, files...)...)
	return dir
}

func TestRealImagesDecodeAsInPillow(t *testing.T) {
	const shared = "../../../shared/data/"
	scans := must(filepath.Glob(shared + "vqa_rad/*/*.jpg"))
	if len(scans) == 0 {
		t.Skip("the published data sets are not in ../shared/data")
	}
	files := must(filepath.Glob(shared + "iu_xray/openi_images/*.png"))
	for i := 0; i < len(scans); i += 4 {
		files = append(files, scans[i])
	}
	dir := expect(t, files)
	for _, path := range fixtures(t, dir) {
		if d := difference(must(Decode(must(Clean(must(os.ReadFile(path)))))), path+".want.png"); d > 0 {
			t.Errorf("%s differs by %d levels", filepath.Base(path), d)
		}
	}
	checkResizing(t, dir)
}

// The files that come with pydicom were written by many devices and toolkits.
func TestPydicomsFilesAreShownAsItDoesOrRefusedByCause(t *testing.T) {
	folder := python(t, "-c", "import pydicom; print(pydicom.__path__[0])")
	agreed := 0
	for _, path := range fixtures(t, expect(t, must(filepath.Glob(folder+"/data/test_files/*.dcm")))) {
		img, err := Decode(must(os.ReadFile(path)))
		if err != nil {
			if text := err.Error(); !strings.Contains(text, "compressed as") && !strings.Contains(text, "-bit") && !strings.Contains(text, "frames") {
				t.Errorf("%s: %v", filepath.Base(path), err)
			}
		} else if d := difference(img, path+".want.png"); d > 3 {
			t.Errorf("%s differs by %d levels", filepath.Base(path), d)
		} else {
			agreed++
		}
	}
	if t.Logf("%d files agree", agreed); agreed < 25 {
		t.Error("that is too few")
	}
}
