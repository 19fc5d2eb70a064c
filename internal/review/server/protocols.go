package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"pathfinder/internal/report"
	"pathfinder/internal/review"
)

// set is a protocol's sample of one stage.
type set struct {
	Protocol review.Protocol `json:"protocol"`
	Stage    string          `json:"stage"`
	Answered []bool          `json:"answered"` // by the reviewer who asks

	from    *report.Stage
	entries []report.Entry
}

// sets returns the samples that this server offers.
func (s *server) sets(ctx context.Context) (sets []set, _ error) {
	protocols := []review.Protocol{review.Quality, review.Steps}
	if s.Blind {
		protocols = []review.Protocol{review.Blind}
	}
	featured, err := s.featured(ctx)
	// The first rows are no fair sample, and one that grew would shift under the reviewer.
	featured = slices.DeleteFunc(featured, func(stage *report.Stage) bool { return stage.Result == "" })
	for _, protocol := range protocols {
		for _, stage := range featured {
			entries, err := report.Remember(&s.memo, string(protocol)+" "+stage.Address, stage.Result, func() ([]report.Entry, error) {
				census, err := s.results.Census(ctx, stage)
				if err != nil {
					return nil, err
				}
				return census.Sample(protocol, s.Seed, s.Sample), nil
			})
			if err != nil {
				return nil, err
			}
			if len(entries) > 0 {
				sets = append(sets, set{Protocol: protocol, Stage: stage.Address, from: stage, entries: entries})
			}
		}
	}
	return sets, err
}

// progress returns the sets with what the request's reviewer has answered of each.
func (s *server) progress(r *http.Request) ([]set, review.Answers, error) {
	sets, err := s.sets(r.Context())
	answers, unread := s.results.Answers()
	reviewer := reviewerOf(r)
	for i := range sets {
		for _, e := range sets[i].entries {
			sets[i].Answered = append(sets[i].Answered, answers.By(reviewer, review.Key{Protocol: sets[i].Protocol, Subject: e.Subject}) != nil)
		}
	}
	return sets, answers, errors.Join(err, unread)
}

func reviewerOf(r *http.Request) string { return strings.TrimSpace(r.FormValue("reviewer")) }

func (s *server) listSets(r *http.Request) (any, error) {
	sets, _, err := s.progress(r)
	return append([]set{}, sets...), err
}

// task is one row of a set, as its protocol shows it.
type task struct {
	set
	Subject review.Subject `json:"subject"`
	Item    any            `json:"item"`
	Marks   *review.Marks  `json:"marks"` // the reviewer's, if there are any yet
}

// served is what the file will say of a task's row, and the browser is not told.
type served struct {
	stage, id string
	options   int
}

func (s *server) task(r *http.Request) (any, error) {
	sets, answers, err := s.progress(r)
	n, bad := number(r, "n")
	if err := errors.Join(err, bad); err != nil {
		return nil, err
	}
	at := slices.IndexFunc(sets, func(c set) bool {
		return string(c.Protocol) == r.FormValue("protocol") && c.Stage == r.FormValue("stage")
	})
	if at < 0 || n >= len(sets[at].entries) {
		return nil, badRequest{errors.New("there is no such row to review")}
	}
	t, e := task{set: sets[at]}, sets[at].entries[n]
	key := review.Key{Protocol: t.Protocol, Subject: e.Subject}
	t.Subject, t.Marks = e.Subject, answers.By(reviewerOf(r), key)

	var id string
	if t.Protocol == review.Quality {
		var item report.Item
		item, err = s.results.Item(r.Context(), t.from, e.Ref)
		t.Item, id = item, item.ID
	} else {
		t.Item, id, err = s.results.Veiled(r.Context(), t.from, e.Ref)
	}
	if err != nil {
		return nil, err
	}
	s.shown.Store(key, served{t.Stage, strings.Clone(id), e.Options})
	return t, nil
}

// answer saves an answer to any task that was served, even if a run has since replaced its row.
func (s *server) answer(r *http.Request) (any, error) {
	var a review.Answer
	if err := json.NewDecoder(r.Body).Decode(&a); err != nil {
		return nil, badRequest{err}
	}
	a.Reviewer = strings.TrimSpace(a.Reviewer)
	if err := a.Check(); err != nil {
		return nil, badRequest{err}
	}
	found, ok := s.shown.Load(review.Key{Protocol: a.Protocol, Subject: a.Subject})
	if !ok {
		return nil, badRequest{errors.New("this server has not shown that trace")}
	}
	row := found.(served)
	if a.Protocol == review.Steps && len(a.Steps) != row.options {
		return nil, badRequest{fmt.Errorf("the question has %d options, and %d were counted", row.options, len(a.Steps))}
	}
	a.Stage, a.ID = row.stage, row.id
	return struct{}{}, review.Append(s.results.AnswersFile(), a)
}
