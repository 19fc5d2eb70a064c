// Package server serves the review page, on loopback only.
package server

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"pathfinder/internal/report"
)

// Options say what is reviewed, and by whom.
type Options struct {
	Port     int  // 0 for any that is free
	Blind    bool // serves the blind test, and nothing else
	Reviewer string
	Seed     uint64
	Sample   int // rows for each protocol; 0 for the paper's numbers
}

type server struct {
	Options
	results *report.Reader
	memo    report.Memo
	shown   sync.Map // the tasks that were served: an answer is about one of them
}

// Serve reads the results, tells ready its address, and serves until ctx is done.
func Serve(ctx context.Context, results *report.Reader, options Options, ready func(url string)) error {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", options.Port))
	if err != nil {
		return err
	}
	defer listener.Close()
	s := &server{Options: options, results: results}
	if err := s.warm(ctx); err != nil {
		return err
	}
	// Other users of this machine can reach loopback too, and cannot guess this.
	secret := "/" + rand.Text()
	web := &http.Server{Handler: guard(secret, s.routes()), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	ready("http://" + listener.Addr().String() + secret + "/")
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// warm does the reading that grows with the rows, so that no page waits for it.
func (s *server) warm(ctx context.Context) error {
	if _, err := s.results.Answers(); err != nil {
		return err
	}
	sets, err := s.sets(ctx)
	if s.Blind && err == nil && len(sets) == 0 {
		return errors.New("the blind test needs an eval stage that has run, with right answers and wrong ones")
	}
	if s.Blind || err != nil {
		return err
	}
	featured, err := s.featured(ctx)
	for _, stage := range featured {
		if _, err := s.index(ctx, stage); err != nil {
			return err
		}
	}
	return err
}

// routes gives a blind server no route that knows an answer.
func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.page)
	mux.Handle("GET /api/sets", api(s.listSets))
	mux.Handle("GET /api/task", api(s.task))
	mux.Handle("POST /api/answer", api(s.answer))
	if !s.Blind {
		mux.Handle("GET /api/overview", api(s.overview))
		mux.Handle("GET /api/rows", api(s.rows))
		mux.Handle("GET /api/item", api(s.item))
	}
	return mux
}

func (s *server) page(w http.ResponseWriter, _ *http.Request) {
	page := s.results.Page()
	page.Served, page.Blind, page.Reviewer = true, s.Blind, s.Reviewer
	html, err := page.HTML()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(html) // the browser has gone
}

// badRequest is a fault of the request's.
type badRequest struct{ error }

// api answers with JSON, or with an error as plain text.
type api func(*http.Request) (any, error)

func (a api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, err := a(r)
	switch _, bad := errors.AsType[badRequest](err); {
	case bad:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value) // the browser has gone
	}
}

func (s *server) overview(r *http.Request) (any, error) {
	stages, err := s.results.Stages()
	if err != nil {
		return nil, err
	}
	return s.results.Overview(r.Context(), stages)
}

func (s *server) featured(ctx context.Context) ([]*report.Stage, error) {
	stages, err := s.results.Stages()
	if err != nil {
		return nil, err
	}
	return s.results.Featured(ctx, stages)
}

// stage returns the stage that a request names.
func (s *server) stage(r *http.Request) (*report.Stage, error) {
	featured, err := s.featured(r.Context())
	if err != nil {
		return nil, err
	}
	address := r.FormValue("stage")
	at := slices.IndexFunc(featured, func(s *report.Stage) bool { return s.Address == address })
	if at < 0 {
		return nil, badRequest{fmt.Errorf("there are no rows of %q to show", address)}
	}
	return featured[at], nil
}
