package report

import (
	"maps"
	"slices"

	"pathfinder/internal/review"
	"pathfinder/internal/stats"
)

// Tally sums up what reviewers said of the traces that a stage now holds.
type Tally struct {
	Reviewers []string     `json:"reviewers"`
	Checked   int          `json:"checked"` // traces, under the quality protocol
	Passed    []PassRate   `json:"passed"`
	Blind     BlindTable   `json:"blind"`
	Counted   int          `json:"counted"` // responses whose steps were counted
	Paired    int          `json:"paired"`  // those that the judge counted too
	Steps     *float64     `json:"steps"`   // Spearman's correlation; nil where it is not defined
	Branches  *float64     `json:"branches"`
	used      []review.Key // the answers that it took in
}

// PassRate counts the traces that no reviewer failed on a criterion.
type PassRate struct {
	Criterion string  `json:"criterion"`
	Traces    int     `json:"traces"`
	Low       float64 `json:"low"` // Wilson's 95% interval of their share
	High      float64 `json:"high"`
}

// BlindTable counts judgements by what the model's answer was, and what it was called.
type BlindTable struct {
	RightCalledRight int `json:"right_called_right"`
	RightCalledWrong int `json:"right_called_wrong"`
	WrongCalledRight int `json:"wrong_called_right"`
	WrongCalledWrong int `json:"wrong_called_wrong"`
}

// Answers returns the reviewers' answers as they now stand.
func (r *Reader) Answers() (review.Answers, error) {
	path := r.AnswersFile()
	return Remember(&r.memo, "answers", stamp(path), func() (review.Answers, error) { return review.Read(path) })
}

// tally is nil if none of the entries was reviewed.
func tally(entries []Entry, answers review.Answers) *Tally {
	unseen := map[review.Subject]bool{}
	for key := range answers {
		unseen[key.Subject] = true
	}
	var (
		t               Tally
		steps, branches pairs
		reviewers       = map[string]bool{}
		failures        = map[string]int{}
	)
	const all = "all three"
	for _, e := range entries {
		if !unseen[e.Subject] {
			continue
		}
		delete(unseen, e.Subject)
		under := func(protocol review.Protocol) []review.Answer {
			key := review.Key{Protocol: protocol, Subject: e.Subject}
			for _, a := range answers[key] {
				reviewers[a.Reviewer], t.used = true, append(t.used, key)
			}
			return answers[key]
		}
		if len(under(review.Quality)) > 0 {
			t.Checked++
			failed := answers.Failed(e.Subject)
			for _, criterion := range failed {
				failures[criterion]++
			}
			failures[all] += min(len(failed), 1)
		}
		if e.Graded {
			for _, a := range under(review.Blind) {
				t.Blind.add(e.Right, *a.Correct)
			}
		}
		if counts := under(review.Steps); len(counts) > 0 {
			if t.Counted++; e.Judged {
				step, branch := exploration(counts)
				steps.add(step, e.Steps)
				branches.add(branch, e.Branches)
			}
		}
	}
	if len(reviewers) == 0 {
		return nil
	}
	for _, criterion := range append(review.Criteria[:], all) {
		if rate := (PassRate{Criterion: criterion, Traces: t.Checked - failures[criterion]}); t.Checked > 0 {
			rate.Low, rate.High = stats.Wilson(rate.Traces, t.Checked)
			t.Passed = append(t.Passed, rate)
		}
	}
	t.Reviewers, t.Paired, t.Steps, t.Branches = slices.Sorted(maps.Keys(reviewers)), len(steps.judge), steps.spearman(), branches.spearman()
	return &t
}

func (b *BlindTable) add(right, calledRight bool) {
	switch {
	case right && calledRight:
		b.RightCalledRight++
	case right:
		b.RightCalledWrong++
	case calledRight:
		b.WrongCalledRight++
	default:
		b.WrongCalledWrong++
	}
}

// exploration is StepExploration and BranchExploration, averaged over the reviewers.
func exploration(counts []review.Answer) (step, branch float64) {
	var steps, explored, options int
	for _, a := range counts {
		for _, n := range a.Steps {
			steps, explored, options = steps+n, explored+min(n, 1), options+1
		}
	}
	return float64(steps) / float64(len(counts)), float64(explored) / float64(options)
}

type pairs struct{ reviewer, judge []float64 }

func (p *pairs) add(reviewer float64, judge float32) {
	p.reviewer, p.judge = append(p.reviewer, reviewer), append(p.judge, float64(judge))
}

func (p *pairs) spearman() *float64 {
	if rho, ok := stats.Spearman(p.reviewer, p.judge); ok {
		return &rho
	}
	return nil
}
