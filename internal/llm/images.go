package llm

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"regexp"

	"pathfinder/internal/picture"
)

// attachment is a stored image, at the size at which it is sent.
type attachment struct {
	name          string
	width, height int
}

// standIn takes the image's place in a request until it is sent. The name is the
// hash of its bytes, so a reply is keyed by them, yet found with nothing decoded.
func (a attachment) standIn() string { return fmt.Sprintf("%s@%dx%d", a.name, a.width, a.height) }

func (c *client) attach(names []string) ([]attachment, error) {
	if c.block.IgnoreImages {
		return nil, nil
	}
	images := make([]attachment, len(names))
	for i, name := range names {
		width, height, err := c.block.env.Images().Size(name)
		if err != nil {
			return nil, err
		}
		width, height = picture.Fit(width, height, c.block.ImageSize)
		images[i] = attachment{name, width, height}
	}
	return images, nil
}

type imageURL struct {
	URL string `json:"url"`
}

type contentPart struct {
	Type  string    `json:"type"`
	Image *imageURL `json:"image_url,omitempty"`
	Text  *string   `json:"text,omitempty"`
}

// content is a message's: plain text, or the images and then the text.
func content(text string, images []attachment) any {
	if len(images) == 0 {
		return text
	}
	var parts []contentPart
	for _, a := range images {
		parts = append(parts, contentPart{Type: "image_url", Image: &imageURL{a.standIn()}})
	}
	return append(parts, contentPart{Type: "text", Text: &text})
}

// withPixels returns a request whose body holds its images. It is called as late
// as can be, so that only the requests in flight hold any.
func (c *client) withPixels(r request) (request, error) {
	for _, a := range r.images {
		data, mediaType, err := c.block.env.Images().Scaled(a.name, c.block.ImageSize)
		if err != nil {
			return r, err
		}
		// A row's text cannot match, since its quotation marks are escaped.
		standIn := must(json.Marshal(imageURL{a.standIn()}))
		pixels := base64.StdEncoding.AppendEncode([]byte(`{"url":"data:`+mediaType+";base64,"), data)
		r.body = bytes.Replace(r.body, standIn, append(pixels, `"}`...), 1)
	}
	r.images = nil
	return r, nil
}

// imageRate gives the input tokens that an image of some size is billed as.
type imageRate func(width, height float64) float64

// imageRates are those of OpenAI's guide to vision, at high detail.
var imageRates = map[string]imageRate{
	"gpt-4o":       byTiles(85, 170),
	"gpt-4o-mini":  byTiles(2833, 5667),
	"gpt-4.1":      byTiles(85, 170),
	"gpt-4.1-mini": byPatches(1.62),
	"gpt-4.1-nano": byPatches(2.46),
	"gpt-5":        byTiles(70, 140),
	"gpt-5-mini":   byPatches(1.62),
	"gpt-5-nano":   byPatches(2.46),
	"o3":           byTiles(75, 150),
	"o4-mini":      byPatches(1.72),
}

// byTiles counts squares of 512 pixels, once the image fits 2048 and its short side 768.
func byTiles(base, perTile float64) imageRate {
	return func(width, height float64) float64 {
		scale := min(1, 2048/max(width, height), 768/min(width, height))
		tiles := func(side float64) float64 { return math.Ceil(math.Round(side*scale) / 512) }
		return base + perTile*max(1, tiles(width)*tiles(height))
	}
}

// byPatches counts squares of 32 pixels. The cap is at most a few percent over what a larger image costs.
func byPatches(perPatch float64) imageRate {
	return func(width, height float64) float64 {
		return math.Ceil(perPatch * min(1536, math.Ceil(width/32)*math.Ceil(height/32)))
	}
}

var snapshotDate = regexp.MustCompile(`-\d{4}-\d\d-\d\d$`)

// imageTokens returns what images are likely to be billed as, and the most. A model
// that is not known is likely to count as Qwen2.5-VL does, and may be the dearest.
func imageTokens(model string, images []attachment) (likely, most float64) {
	for _, a := range images {
		width, height := float64(a.width), float64(a.height)
		if rate, known := imageRates[snapshotDate.ReplaceAllString(model, "")]; known {
			likely, most = likely+rate(width, height), most+rate(width, height)
			continue
		}
		tokens := math.Ceil(width/28) * math.Ceil(height/28)
		likely += tokens
		for _, rate := range imageRates {
			tokens = max(tokens, rate(width, height))
		}
		most += tokens
	}
	return likely, most
}
