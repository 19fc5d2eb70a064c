package report

import (
	"context"
	"fmt"
	"io/fs"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
)

// Veiled is a row with nothing that depends on its right answer, and nothing that
// says who wrote or judged it. It is all that a blind test shows.
type Veiled struct {
	Question   string             `json:"question"`
	Options    []reasoning.Option `json:"options"`
	Images     []string           `json:"images"` // as data URLs; empty for one that the store lacks
	Passages   []Passage          `json:"passages"`
	Prediction string             `json:"prediction"`
}

// Item is all that the pages show of a row.
type Item struct {
	Veiled
	Title
	Kind        reasoning.Kind    `json:"kind"`
	Answer      string            `json:"answer"`
	Description string            `json:"description"`
	Reasoning   string            `json:"reasoning"`
	Graph       *Graph            `json:"graph"`
	Scores      *reasoning.Scores `json:"scores"`
	Withheld    string            `json:"withheld"`
}

// Title is a row as a list shows it.
type Title struct {
	ID       string   `json:"id"`
	Source   string   `json:"source"`
	Model    string   `json:"model"`
	Gist     string   `json:"gist"`
	Accuracy *float64 `json:"accuracy"`
	Pictures int      `json:"pictures"`
}

const gistBytes = 240

// Title describes a row in a line.
func (r *Reader) Title(row Shown) Title {
	return Title{
		ID: r.scrub(row.ID), Source: r.scrub(dataset.OrZero(row.Source)), Model: r.scrub(dataset.OrZero(row.Model)),
		Gist: Clip(dataset.OrZero(row.Question), gistBytes), Accuracy: row.Accuracy, Pictures: len(dataset.OrZero(row.Images)),
	}
}

// answered is the columns that a [Veiled] is made from.
type answered struct {
	Shown
	Prediction *string `json:"prediction"`
}

// whole is every column that the pages show. Meta is not among them.
type whole struct {
	answered
	graphed
	Answer      *string `json:"answer"`
	Description *string `json:"description"`
	Reasoning   *string `json:"reasoning"`
}

func readRow[T any](ctx context.Context, s *Stage, at Ref) (row T, _ error) {
	if at.Shard < 0 || at.Shard >= s.Shards() || at.Row < 0 || at.Row >= s.RowsIn(at.Shard) {
		return row, fmt.Errorf("%s has no such row: %w", s.Address, fs.ErrNotExist)
	}
	rows, err := ReadShard[T](ctx, s, at.Shard)
	if err != nil {
		return row, err
	}
	return rows[at.Row], nil
}

// Veiled reads a row for a reviewer who must not know its answer, and returns its id apart.
func (r *Reader) Veiled(ctx context.Context, s *Stage, at Ref) (_ Veiled, id string, _ error) {
	row, err := readRow[answered](ctx, s, at)
	v := veil(row)
	v.Images, v.Passages = r.pictures(row.Shown, r.original), passages(row.Text(), nil, nil)
	return v, row.ID, err
}

func veil(row answered) Veiled {
	return Veiled{Question: dataset.OrZero(row.Question), Options: dataset.OrZero(row.Options), Prediction: dataset.OrZero(row.Prediction)}
}

// Item reads one row, with its images at full size.
func (r *Reader) Item(ctx context.Context, s *Stage, at Ref) (Item, error) {
	row, err := readRow[whole](ctx, s, at)
	if err != nil {
		return Item{}, err
	}
	before, err := unpruned(ctx, s, at.Shard, []whole{row})
	item := r.item(row, before[0])
	item.Images = r.pictures(row.Shown, r.original)
	return item, err
}

// item lacks the images.
func (r *Reader) item(row whole, unpruned *reasoning.Graph) Item {
	item := Item{
		Veiled: veil(row.answered), Title: r.Title(row.Shown), Graph: drawable(row.graph(), unpruned),
		Kind: dataset.OrZero(row.Kind), Answer: dataset.OrZero(row.Answer), Description: dataset.OrZero(row.Description), Reasoning: dataset.OrZero(row.Reasoning),
	}
	if text := row.Text(); text != "" {
		scorer := reasoning.NewScorer(reasoning.Item{Kind: item.Kind, Question: item.Question, Options: item.Options, Answer: item.Answer}, row.graph())
		scores, why := scorer.Explain(text, reasoning.DefaultWeights)
		item.Scores, item.Withheld, item.Passages = &scores, why.Withheld, passages(text, why.Steps, scorer)
		if row.Prediction == nil {
			item.Prediction = scores.Prediction
		}
	}
	return item
}
