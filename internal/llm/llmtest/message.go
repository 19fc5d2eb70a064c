package llmtest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Message is one turn of a request.
type Message struct {
	Role, Content string
	Images        [][]byte
}

// UnmarshalJSON reads content that is text or parts. An image must be of the type that it claims.
func (m *Message) UnmarshalJSON(data []byte) error {
	var turn struct {
		Role    string
		Content json.RawMessage
	}
	if err := json.Unmarshal(data, &turn); err != nil {
		return err
	}
	if m.Role = turn.Role; json.Unmarshal(turn.Content, &m.Content) == nil {
		return nil
	}
	var parts []struct {
		Type, Text string
		Image      struct{ URL string } `json:"image_url"`
	}
	if err := json.Unmarshal(turn.Content, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		if part.Type == "text" {
			m.Content += part.Text
			continue
		}
		header, encoded, _ := strings.Cut(part.Image.URL, ",")
		file, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || part.Type != "image_url" || header != "data:"+http.DetectContentType(file)+";base64" {
			return fmt.Errorf("a part of type %q holds no image: %.80s", part.Type, part.Image.URL)
		}
		m.Images = append(m.Images, file)
	}
	return nil
}
