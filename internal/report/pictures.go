package report

import (
	"bytes"
	"encoding/base64"
	"image/jpeg"

	"pathfinder/internal/dataset"
	"pathfinder/internal/picture"
)

const thumbnailSide, thumbnailQuality = 640, 80

// pictures returns a row's images as data URLs. One that cannot be read is empty,
// and the page says so.
func (r *Reader) pictures(row Shown, load func(name string) (data []byte, mediaType string, err error)) []string {
	urls := make([]string, len(dataset.OrZero(row.Images)))
	for i, name := range dataset.OrZero(row.Images) {
		if data, mediaType, err := load(name); err == nil {
			urls[i] = "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
		}
	}
	return urls
}

func (r *Reader) original(name string) ([]byte, string, error) {
	data, err := picture.In(r.store).Bytes(name)
	return data, picture.MediaType(name), err
}

func (r *Reader) thumbnail(name string) ([]byte, string, error) {
	img, err := picture.In(r.store).Image(name)
	if err != nil {
		return nil, "", err
	}
	width, height := picture.Fit(img.Rect.Dx(), img.Rect.Dy(), thumbnailSide)
	var file bytes.Buffer
	err = jpeg.Encode(&file, picture.Resize(img, width, height, picture.Bicubic), &jpeg.Options{Quality: thumbnailQuality})
	return file.Bytes(), "image/jpeg", err
}
