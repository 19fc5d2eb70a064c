package picture

import (
	"bytes"
	"image"
	"image/draw"
	"image/png"
	"slices"
	"testing"

	"pathfinder/internal/fuzztest"
)

// fuzzFormat opens a file without the net that [within] spreads for a panic. A file
// that has pixels keeps them when it is cleaned, and check may look at them too.
func fuzzFormat(f *testing.F, pattern string, check func(t *testing.T, data []byte, got raster)) {
	for _, data := range fuzztest.Files(f, "testdata/"+pattern) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		format, err := formatOf(data)
		if err != nil {
			return
		}
		var opened file
		var stored raster
		fuzztest.Within(t, 32<<20+4000*len(data), func() { // deflate can expand a thousand times
			if opened, err = format.open(slices.Clip(data)); err == nil && opened.width*opened.height <= 1<<16 && checkPixels(opened.width, opened.height) == nil {
				stored, err = opened.pixels()
			}
		})
		if err != nil || stored.pix == nil {
			return
		}
		if stored.width != opened.width || stored.height != opened.height {
			t.Fatalf("it has %d×%d pixels, but the limits were told of %d×%d", stored.width, stored.height, opened.width, opened.height)
		}
		check(t, data, stored)
		clean, err := Clean(data)
		if err != nil {
			t.Fatal(err)
		}
		if before, after := must(Decode(data)), must(Decode(clean)); before.Rect != after.Rect || !bytes.Equal(before.Pix, after.Pix) {
			t.Fatal("cleaning changes its pixels")
		}
	})
}

func anyPixels(*testing.T, []byte, raster) {}

func FuzzPNG(f *testing.F) {
	fuzzFormat(f, "[cgt]*[^t].png", func(t *testing.T, data []byte, got raster) {
		theirs, err := png.Decode(bytes.NewReader(data)) // which, unlike us, also checks each chunk's sum
		switch theirs.(type) {
		case *image.Gray, *image.RGBA:
			want := image.NewNRGBA(theirs.Bounds())
			if draw.Draw(want, want.Rect, theirs, image.Point{}, draw.Src); err == nil && !bytes.Equal(got.nrgba().Pix, want.Pix) {
				t.Fatal("image/png gives other pixels")
			}
		}
	})
}

func FuzzJPEG(f *testing.F) {
	f.Add([]byte("\xff\xd8\xff\xdd\x00\x02\xff\xc0\x00\x0b\x08\x00\x01\x00\x01\x01\x01\x11\x00\xff\xda\x00\x02")) // an empty restart interval
	fuzzFormat(f, "*.jpg", anyPixels)
}

func FuzzDICOM(f *testing.F) { fuzzFormat(f, "*.dcm", anyPixels) }

func FuzzTIFF(f *testing.F) { fuzzFormat(f, "*.tiff", anyPixels) }
