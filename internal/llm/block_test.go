package llm

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pathfinder/internal/stage"
)

// Check sends nothing, so these addresses are only text.
func TestCheck(t *testing.T) {
	const openAI, other = "https://api.openai.com/v1", "https://models.example/v1"
	for _, c := range []struct {
		block   Block
		setting string // the one at fault
	}{
		{Block{Model: Rules}, ""},
		{Block{Model: "gpt-4o", BaseURL: openAI}, ""},
		{Block{Model: "m", BaseURL: "http://localhost:8000/v1"}, ""},
		{Block{Model: "m", BaseURL: "http://[::1]:8000/v1"}, ""},
		{Block{Model: "m", BaseURL: "http://10.1.2.3/v1", APIKeyEnv: "KEY"}, ""},
		{Block{Model: "m", BaseURL: "http://gpu01:8000/v1"}, ""},
		{Block{Model: "m", BaseURL: other, Price: &Price{}}, ""},
		{Block{Model: "gpt-4o"}, "base_url"},
		{Block{Model: "m", BaseURL: "localhost:8000"}, "base_url"},
		{Block{Model: "m", BaseURL: "http://me:secret@localhost/v1"}, "base_url"},
		{Block{Model: "m", BaseURL: "http://localhost/v1?key=secret"}, "base_url"},
		{Block{Model: "gpt-4o", BaseURL: "http://api.openai.com/v1"}, "base_url"},
		{Block{Model: "gpt-4o", BaseURL: openAI, APIKeyEnv: "sk-secret"}, "api_key_env"},
		{Block{Model: "gpt-4o-next", BaseURL: openAI}, "price"},
		{Block{Model: "gpt-4o", BaseURL: other}, "price"},
		{Block{Model: "m", BaseURL: "https://localhost.example/v1"}, "price"},
	} {
		err := c.block.Check()
		said := fmt.Sprint(err)
		if (err == nil) != (c.setting == "") || !strings.HasPrefix(said, c.setting) || strings.Contains(said, "secret") {
			t.Errorf("%q at %q: %v; want a fault in %q", c.block.Model, c.block.BaseURL, err, c.setting)
		}
	}
}

func TestOnlyOpenAIHasADefaultKey(t *testing.T) {
	for address, want := range map[string]string{"https://api.openai.com/v1": "OPENAI_API_KEY", "https://api.openai.com.example/v1": ""} {
		if got := (&Block{BaseURL: address}).KeyVariable(); got != want {
			t.Errorf("%s takes its key from %q", address, got)
		}
	}
}

func TestOpenNamesAMissingKey(t *testing.T) {
	t.Setenv("TEACHER_KEY", "")
	b := &Block{Model: "m", BaseURL: "http://localhost/v1", APIKeyEnv: "TEACHER_KEY", env: stage.Env{Store: t.TempDir()}}
	if err := b.Open(t.Context()); err == nil || !strings.Contains(err.Error(), "TEACHER_KEY is not set") {
		t.Errorf("got %v", err)
	}
}

func TestANewerStoreIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "replies.db")
	s, err := openStore(path)
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	if _, err := s.pool.Exec("PRAGMA user_version = 99"); err != nil {
		t.Fatal(err)
	}
	if _, err := openStore(path); err == nil || !strings.Contains(err.Error(), "format 99") {
		t.Errorf("got %v", err)
	}
}

func TestWait(t *testing.T) {
	for _, c := range []struct {
		header      http.Header
		try         int
		least, most time.Duration
	}{
		{nil, 0, firstWait / 2, firstWait},
		{nil, 3, 4 * firstWait, 8 * firstWait},
		{nil, 1000, longestBackoff / 2, longestBackoff},
		{http.Header{"Retry-After": {"30"}}, 0, 30 * time.Second, 30 * time.Second},
		{http.Header{"Retry-After": {"30"}, "Retry-After-Ms": {"1500"}}, 0, 1500 * time.Millisecond, 1500 * time.Millisecond},
		{http.Header{"Retry-After": {"Fri, 01 Jan 2100 00:00:00 GMT"}}, 0, longestWait, longestWait},
	} {
		if got := (&passingFault{header: c.header}).wait(c.try); got < c.least || got > c.most {
			t.Errorf("%+v: waits %v", c, got)
		}
	}
}
