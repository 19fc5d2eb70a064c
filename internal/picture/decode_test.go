package picture

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture(name string) []byte { return must(os.ReadFile(filepath.Join("testdata", name))) }

// fixtures lists the files in a folder of oracle/pictures.py that have expected pixels.
func fixtures(t testing.TB, dir string) (paths []string) {
	for _, want := range must(filepath.Glob(filepath.Join(dir, "*.want.png"))) {
		paths = append(paths, strings.TrimSuffix(want, ".want.png"))
	}
	if len(paths) == 0 {
		t.Fatalf("%s has no images", dir)
	}
	return paths
}

// difference is the largest between an image and a PNG file, as the standard library reads it.
func difference(got *image.NRGBA, path string) (largest int) {
	file := must(png.Decode(bytes.NewReader(must(os.ReadFile(path)))))
	want := image.NewNRGBA(file.Bounds())
	draw.Draw(want, want.Rect, file, image.Point{}, draw.Src)
	if got.Rect != want.Rect {
		return 256
	}
	for i, v := range got.Pix {
		largest = max(largest, int(v)-int(want.Pix[i]), int(want.Pix[i])-int(v))
	}
	return largest
}

// allowance is 0 but where another decoder's rounding shows.
func allowance(name string) int {
	switch {
	case slices.Contains([]string{"progressive.jpg", "inks.jpg", "rgb.jpg", "lossy.webp", "alpha.webp"}, name):
		return 3
	case strings.HasPrefix(name, "alpha"), name == "inks.tiff", filepath.Ext(name) == ".dcm":
		return 1
	}
	return 0
}

func TestPixelsArePillowsAndPydicoms(t *testing.T) {
	for _, path := range fixtures(t, "testdata") {
		img, err := Decode(must(os.ReadFile(path)))
		if err != nil {
			t.Errorf("%s: %v", path, err)
		} else if d := difference(img, path+".want.png"); d > allowance(filepath.Base(path)) {
			t.Errorf("%s differs by %d levels", path, d)
		}
	}
}

func checkResizing(t *testing.T, dir string) {
	for name, filter := range map[string]Filter{"bicubic": Bicubic, "lanczos": Lanczos} {
		paths := must(filepath.Glob(filepath.Join(dir, "*."+name+".*")))
		if len(paths) == 0 {
			t.Errorf("%s has no %s case", dir, name)
		}
		for _, path := range paths {
			source, size, _ := strings.Cut(path, "."+name+".")
			var width, height int
			must(fmt.Sscanf(size, "%dx%d", &width, &height))
			if d := difference(Resize(must(Decode(must(os.ReadFile(source)))), width, height, filter), path); d > 0 {
				t.Errorf("%s differs by %d levels", path, d)
			}
		}
	}
}

func TestResizingIsPillows(t *testing.T) { checkResizing(t, "testdata") }

func TestCleanFilesHoldTheSamePixelsAndNothingElse(t *testing.T) {
	for _, path := range fixtures(t, "testdata") {
		data := must(os.ReadFile(path))
		clean := must(Clean(append(data, "Secret"...)))
		switch {
		case bytes.Contains(clean, []byte("Secret")):
			t.Errorf("%s keeps its metadata", path)
		case !bytes.Equal(must(Decode(clean)).Pix, must(Decode(data)).Pix):
			t.Errorf("%s has other pixels", path)
		case !bytes.Equal(must(Clean(clean)), clean), !bytes.Equal(must(Clean(data)), clean):
			t.Errorf("%s is cleaned in more than one way", path)
		}
		if _, _, err := image.Decode(bytes.NewReader(clean)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestAJPEGKeepsItsCompressedDataAndLosesWhatFollowsIt(t *testing.T) {
	for _, name := range []string{"colour.jpg", "restarts.jpg", "progressive.jpg"} {
		data := fixture(name)
		_, scans, found := bytes.Cut(data, []byte{0xff, startOfScan})
		if !found || !bytes.HasSuffix(must(Clean(data)), scans) {
			t.Errorf("%s was encoded again", name)
		}
	}
	data := fixture("colour.jpg")
	hidden := slices.Concat(data[:len(data)-2], []byte("Secret\xff\xd9"), fixture("grey.jpg"))
	if !bytes.Equal(must(Clean(hidden)), must(Clean(data))) {
		t.Error("text after the last block, or a second image, is kept")
	}
}

func replaced(name, old, with string) []byte {
	return bytes.Replace(fixture(name), []byte(old), []byte(with), 1)
}

func TestBadFilesAreRefusedByCause(t *testing.T) {
	huge := fixture("grey.png")
	be.PutUint64(huge[16:], 9000<<32|9000)
	be.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	const rows = "\x28\x00\x10\x00US"
	for want, data := range map[string][]byte{
		"several pages":            fixture("frames.refused.tiff"),
		"an animation":             fixture("frames.refused.webp"),
		"is empty":                 nil,
		"not a PNG, JPEG":          []byte("<html>"),
		"9000×9000 pixels":         huge,
		"PNG file cannot be read":  fixture("colour.png")[:900],
		"it is cut short":          fixture("444.jpg")[:1500],
		"compressed as JPEG 2000":  replaced("runs.dcm", "\x14\x00"+runLength+"\x00", "\x16\x00"+implicitLittle+".4.90"),
		"it has 30 frames":         replaced("colour.dcm", rows, "\x28\x00\x08\x00IS\x02\x0030"+rows),
		"look-up table is damaged": replaced("window_table.dcm", "US\x06\x00\x84\x03", "US\x06\x00\x84\x04"),
		"nests deeper":             replaced("colour.dcm", rows, strings.Repeat("\x09\x00\x01\x00SQ\x00\x00\xff\xff\xff\xff", 100)+rows),
		"lossless or arithmetic-c": replaced("grey.jpg", "\xff\xc0", "\xff\xc3"),
	} {
		if _, err := Clean(data); !errors.Is(err, ErrBad) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAWindowThatShowsNothingGivesWayToTheRealRange(t *testing.T) {
	img := must(Decode(replaced("window.dcm", `40.0\0.0`, `9e9\0.00`)))
	if grey := (raster{35, 19, 4, img.Pix}).narrowed().pix; slices.Min(grey) != 0 || slices.Max(grey) != 255 {
		t.Errorf("the levels run from %d to %d", slices.Min(grey), slices.Max(grey))
	}
}

func TestDeepColourIsScaledAsOneAndWithoutWhatIsHidden(t *testing.T) {
	deep := image.NewNRGBA64(image.Rect(0, 0, 3, 1))
	deep.SetNRGBA64(0, 0, color.NRGBA64{R: 1000, G: 1100, B: 1200, A: 0xffff})
	deep.SetNRGBA64(1, 0, color.NRGBA64{R: 1255, G: 1001, B: 1002, A: 0xffff})
	deep.SetNRGBA64(2, 0, color.NRGBA64{R: 60000})
	var file bytes.Buffer
	if err := png.Encode(&file, deep); err != nil {
		t.Fatal(err)
	}
	if got, want := must(Decode(file.Bytes())).Pix, []byte{0, 100, 200, 255, 255, 1, 2, 255, 255, 255, 255, 255}; !bytes.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatIsCleanedCanBeRead(t *testing.T) {
	paths := fixtures(t, "testdata")
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			data := must(os.ReadFile(rapid.SampledFrom(paths).Draw(t, "file")))
			data[int(rapid.Uint32().Draw(t, "place")*2654435761)%len(data)] ^= rapid.Byte().Draw(t, "flip")
			clean, err := Clean(data)
			if err != nil {
				if !errors.Is(err, ErrBad) {
					t.Fatal(err)
				}
				continue
			}
			img, err := Decode(clean)
			config, _, failed := image.DecodeConfig(bytes.NewReader(clean))
			if err != nil || failed != nil || img.Rect.Dx() != config.Width {
				t.Fatal(err, failed)
			}
		}
	})
}

func TestVectorLoopsEqualThePlainOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		block := [64]int32(rapid.SliceOfN(rapid.Int32Range(-300, 300), 64, 64).Draw(t, "block"))
		same, got, want := block, make([]byte, 80), make([]byte, 80)
		paintBlock(got, 10, &block)
		if paintBlockPlain(want, 10, &same); !bytes.Equal(got, want) || block != same {
			t.Fatalf("a block is %v, want %v", got, want)
		}
		n, weights := rapid.IntRange(1, 80).Draw(t, "width"), Lanczos.taps(5, 3)[1].weights
		src := rapid.SliceOfN(rapid.Byte(), 5*n, 5*n).Draw(t, "rows")
		blend(got[:n], src, n, weights)
		if blendPlain(want[:n], src, n, weights); !bytes.Equal(got, want) {
			t.Fatalf("a row is %v, want %v", got, want)
		}
		n = min(n, 20)
		convert(got, src[:n], src[n:], src[2*n:], &videoRange)
		if convertPlain(want, src[:n], src[n:], src[2*n:], &videoRange); !bytes.Equal(got, want) {
			t.Fatalf("the colours are %v, want %v", got, want)
		}
	})
}
