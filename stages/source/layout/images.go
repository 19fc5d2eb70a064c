package layout

import (
	"encoding/base64"
	"strings"

	"pathfinder/internal/dataset"
)

// maxImages is the most that one row may have.
const maxImages = 64

// Image is how a file gives a picture: by its bytes, or else by a path.
type Image struct {
	Bytes []byte
	Path  string
}

func (c *cells) images() (images []Image) {
	for _, f := range c.at.images {
		images = c.appendImages(images, f.name, structured(c.value(f)))
	}
	if len(images) > maxImages {
		c.fail("it has %d images, and the limit is %d", len(images), maxImages)
	}
	return images
}

func (c *cells) appendImages(images []Image, column string, v any) []Image {
	switch v := v.(type) {
	case nil:
	case []any:
		for _, item := range v {
			images = c.appendImages(images, column, item)
		}
	case []byte:
		images = append(images, Image{Bytes: v})
	case dataset.Object: // beside bytes, the path is one on its author's machine
		if len(v) > 0 && either(v, "bytes", "path", "image_path") == nil && !isEmbedded(v) {
			c.fail("%s is an object with neither bytes nor path", column)
		}
		images = c.appendImages(images, column, either(v, "bytes", "path", "image_path"))
	default:
		text := c.asText(column, v)
		if kind, data, ok := strings.Cut(text, ";base64,"); ok && strings.HasPrefix(kind, "data:") {
			decoded, err := base64.StdEncoding.DecodeString(data)
			if err != nil {
				c.fail("%s: %w", column, err)
			}
			return append(images, Image{Bytes: decoded})
		}
		for path := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ';' || r == '|' || r == '\n' }) {
			if path = strings.TrimSpace(path); path != "" {
				images = append(images, Image{Path: strings.ReplaceAll(path, `\`, "/")})
			}
		}
	}
	return images
}

// isEmbedded reports whether a value is a file in the Hub's form, or a list of them.
func isEmbedded(v any) bool {
	switch v := v.(type) {
	case dataset.Object:
		return len(v) == 2 && v[0].Name == "bytes" && v[1].Name == "path"
	case []any:
		return len(v) > 0 && isEmbedded(v[0])
	default:
		return false
	}
}
