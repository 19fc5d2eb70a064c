// Package llmtest is an OpenAI-compatible server on the loopback interface, for tests.
package llmtest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Request is what the server was sent.
type Request struct {
	Header   http.Header `json:"-"`
	Body     string      `json:"-"`
	Messages []Message
	Format   struct {
		Schema struct{ Name string } `json:"json_schema"`
	} `json:"response_format"`
}

// ParseRequest reads the body of a request.
func ParseRequest(body []byte) (Request, error) {
	request := Request{Body: string(body)}
	err := json.Unmarshal(body, &request)
	return request, err
}

// Reply is what the server answers.
type Reply struct {
	Text, Refusal string
	Finish        string // "stop" by default
	In, Out       int    // the tokens that it reports: 100 and 10 by default

	Status int    // if not zero, the response is this status with Body
	Body   string // as it is
	Header http.Header
	Hang   bool // until the client gives up
}

// Server records its requests.
type Server struct {
	URL   string // for base_url
	Close func()

	t      testing.TB
	answer func(n int, r Request) Reply

	mu       sync.Mutex // guards the rest
	requests []Request
	batchAPI
}

// Start serves answer, which is told the request's number from 0, until the test
// ends. The requests in a batch are answered in the same way.
func Start(t testing.TB, answer func(n int, r Request) Reply) *Server {
	s := &Server{t: t, answer: answer}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/chat/completions", s.complete)
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request: %s %s", r.Method, r.URL.Path)
		http.NotFound(w, r)
	})
	s.routeBatches(routes)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.URL, s.Close = server.URL+"/v1", server.Close
	return s
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	if body, err := io.ReadAll(r.Body); err == nil { // or the client has gone
		s.ask(r.Header, body).write(w, r)
	}
}

func (s *Server) ask(header http.Header, body []byte) Reply {
	request, err := ParseRequest(body)
	if err != nil {
		s.t.Errorf("bad request: %v", err)
	}
	request.Header = header
	s.mu.Lock()
	n := len(s.requests)
	s.requests = append(s.requests, request)
	s.mu.Unlock()
	return s.answer(n, request)
}

// Script starts a server that gives the replies in turn, and then repeats the last.
func Script(t testing.TB, replies ...Reply) *Server {
	return Start(t, func(n int, _ Request) Reply { return replies[min(n, len(replies)-1)] })
}

// Requests returns all that the server has been sent.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (r Reply) write(w http.ResponseWriter, to *http.Request) {
	if r.Hang {
		<-to.Context().Done()
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if r.Header.Get("Retry-After") == "" {
		w.Header().Set("Retry-After-Ms", "0")
	}
	maps.Copy(w.Header(), r.Header)
	w.WriteHeader(cmp.Or(r.Status, http.StatusOK))
	_, _ = io.WriteString(w, r.JSON())
}

type object = map[string]any

// JSON is the body of the response.
func (r Reply) JSON() string {
	if r.Status != 0 {
		return r.Body
	}
	return encode(object{
		"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "mock",
		"choices": []object{{
			"index": 0, "finish_reason": cmp.Or(r.Finish, "stop"),
			"message": object{"role": "assistant", "content": r.Text, "refusal": r.Refusal},
		}},
		"usage": object{"prompt_tokens": cmp.Or(r.In, 100), "completion_tokens": cmp.Or(r.Out, 10)},
	})
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
