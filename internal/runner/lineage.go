package runner

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// behind lists the jobs that a result's content comes from, earliest first, and
// then its own. Rows come from inputs; a model also from the model that it started as.
func (j *job) behind() (all []*job) {
	parents := slices.Clone(j.Inputs)
	for _, m := range j.Models {
		if m.From != nil && j.Kind.Role == stage.Trains {
			parents = slices.Insert(parents, 0, m.From)
		}
	}
	for _, b := range parents {
		for _, earlier := range j.jobs[b].behind() {
			if !slices.Contains(all, earlier) {
				all = append(all, earlier)
			}
		}
	}
	return append(all, j)
}

// history describes the stages behind a whole result, and keeps their receipts
// from a sweep for as long as this result is current.
func (j *job) history(drops string) (steps []dataset.Step, err error) {
	sum := total(j.result.Parts)
	own := &j.result.step
	*own = dataset.Step{Address: j.Address(), Key: j.key, Rows: sum.Rows, Filtered: sum.Filtered, Rejected: sum.Rejected, Drops: drops}
	if receipts := receiptHashes(j.result.Parts); len(receipts) > 0 {
		if own.Receipts, err = j.store.Put([]byte(strings.Join(receipts, "\n"))); err != nil {
			return nil, err
		}
	}
	var kept []string
	for _, earlier := range j.behind() {
		step := earlier.result.step
		steps = append(steps, step)
		if step.Receipts != "" || len(kept) > 0 {
			kept = append(append(kept, step.Receipts, step.Drops), receiptHashes(earlier.result.Parts)...)
		}
	}
	if key := j.action("history", kept...); len(kept) > 0 && !j.recall(key, new([]string)) {
		return steps, j.record(key, kept)
	}
	return steps, nil
}

func receiptHashes(parts []part) (hashes []string) {
	for _, p := range parts {
		if p.Receipts != "" {
			hashes = append(hashes, p.Receipts)
		}
	}
	return hashes
}

// putReceipts stores those of a shard's rows as JSON Lines. The hash is empty if
// no row used a reply.
func (r *run) putReceipts(receipts []stage.Receipt) (string, error) {
	var lines bytes.Buffer
	for i := range receipts {
		if receipt := &receipts[i]; len(receipt.Replies) > 0 {
			slices.Sort(receipt.Replies) // a row may ask several things at once
			if err := json.NewEncoder(&lines).Encode(receipt); err != nil {
				return "", err
			}
		}
	}
	if lines.Len() == 0 {
		return "", nil
	}
	return r.store.Put(lines.Bytes())
}
