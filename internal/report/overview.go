package report

import (
	"context"

	"pathfinder/internal/dataset"
	"pathfinder/internal/review"
)

// Overview is all that the pages show besides rows.
type Overview struct {
	Stages   []Detail    `json:"stages"`
	Featured []RowsStage `json:"featured"`
	Orphans  int         `json:"orphans"` // answers about traces that no stage now holds
}

// Detail is a stage, and what its folder says.
type Detail struct {
	*Stage
	Reasons []Reason `json:"reasons"`
	Curves  []Curve  `json:"curves"`
	Scores  *Scores  `json:"scores"`
}

// RowsStage describes the rows of a featured stage.
type RowsStage struct {
	Address string  `json:"address"`
	Rows    int     `json:"rows"`
	Partial bool    `json:"partial"` // the stage has more rows to make
	Census  *Census `json:"census"`
	Tally   *Tally  `json:"tally"`
}

// Overview describes the stages.
func (r *Reader) Overview(ctx context.Context, stages []*Stage) (o Overview, err error) {
	o = Overview{Stages: make([]Detail, len(stages)), Featured: []RowsStage{}}
	for i, s := range stages {
		d := &o.Stages[i]
		d.Stage = s
		if d.Reasons, err = r.reasons(s); err != nil {
			return o, err
		}
		if d.Curves, err = r.curves(s); err != nil {
			return o, err
		}
		if d.Scores, err = r.scores(s); err != nil {
			return o, err
		}
	}
	featured, err := r.Featured(ctx, stages)
	if err != nil {
		return o, err
	}
	answers, err := r.Answers()
	if err != nil {
		return o, err
	}
	used := map[review.Key]bool{}
	for _, s := range featured {
		census, err := r.Census(ctx, s)
		if err != nil {
			return o, err
		}
		t := tally(census.Entries, answers)
		for _, key := range dataset.OrZero(t).used {
			used[key] = true
		}
		o.Featured = append(o.Featured, RowsStage{s.Address, s.Rows, s.Result == "", census, t})
	}
	for key, given := range answers {
		if !used[key] {
			o.Orphans += len(given)
		}
	}
	return o, nil
}
