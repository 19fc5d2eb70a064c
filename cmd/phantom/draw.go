package main

import (
	"image"
	"math"
	"math/rand/v2"
)

// zone is a quarter of the picture. Its sides are the viewer's, not a patient's.
type zone struct {
	name string
	x, y float64 // -1 or 1
}

var zones = []zone{{"top left", -1, -1}, {"top right", 1, -1}, {"bottom left", -1, 1}, {"bottom right", 1, 1}}

// ellipse lies in a picture that runs from -1 to 1 each way.
type ellipse struct{ x, y, width, height float64 }

// cover is 1 inside, and fades to 0 at the edge.
func (e ellipse) cover(x, y float64) float64 {
	const sharpness = 10
	return min(max((1-math.Hypot((x-e.x)/e.width, (y-e.y)/e.height))*sharpness, 0), 1)
}

// draw paints a chest with an opacity. All else about it is drawn without regard to the zone.
func draw(z zone, random *rand.Rand) *image.Gray {
	about := func(mean, spread float64) float64 { return mean + spread*(2*random.Float64()-1) }
	var (
		img               = image.NewGray(image.Rect(0, 0, int(about(120, 8)), int(about(120, 8))))
		tissue, air, bone = about(85, 12), about(22, 8), about(16, 6)
		body              = ellipse{0, 0.1, about(1.02, 0.05), 1.3}
		lung              = ellipse{about(0.46, 0.02), about(0, 0.04), about(0.36, 0.02), about(0.86, 0.04)}
		heart             = ellipse{about(0.06, 0.04), about(0.35, 0.05), about(0.24, 0.04), about(0.28, 0.04)}
		opacity           = ellipse{z.x * about(0.48, 0.05), z.y * about(0.48, 0.06), about(0.31, 0.04), about(0.33, 0.04)}
		ribs, phase       = about(17, 2), about(0, math.Pi)
		density           = about(240, 15)
	)
	for row := range img.Rect.Dy() {
		for column := range img.Rect.Dx() {
			x, y := 2*(float64(column)+0.5)/float64(img.Rect.Dx())-1, 2*(float64(row)+0.5)/float64(img.Rect.Dy())-1
			level := tissue * body.cover(x, y)
			paint := func(shade, cover float64) { level += (shade - level) * cover }
			paint(air+bone*max(math.Sin(ribs*(y-0.4*x*x)+phase), 0), lung.cover(math.Abs(x), y))
			paint(tissue+bone, max(heart.cover(x, y), ellipse{0, 0, 0.08, 2}.cover(x, y)))
			paint(density, opacity.cover(x, y))
			img.Pix[row*img.Stride+column] = uint8(level) &^ 7 // few levels make a small file
		}
	}
	return img
}
