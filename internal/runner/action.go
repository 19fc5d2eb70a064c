package runner

import (
	"maps"
	"slices"

	"pathfinder/internal/dataset"
)

// action is the key of one piece of the job's work, on inputs named by content.
func (j *job) action(what string, inputs ...string) dataset.Digest {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(j.key)) {
		parts = append(parts, name, j.key[name])
	}
	return dataset.Hash(struct {
		What        string
		Key, Inputs []string
		Schema      []dataset.Column
	}{what, parts, inputs, j.Schema.Columns()})
}

// recall reads an action's output, unless the stage is forced.
func (j *job) recall(key dataset.Digest, into any) bool {
	j.actions.Store(key.String(), nil)
	return !j.forced && !j.blind && j.store.Recall(key, into)
}

// record notes the output of an action that recall has missed.
func (j *job) record(key dataset.Digest, output any) error {
	return j.store.Record(j.dir(), key, output)
}

// usedActions lists the keys of all that the job's result is made of.
func (j *job) usedActions() (keys []string) {
	for key := range j.actions.Range {
		keys = append(keys, key.(string))
	}
	slices.Sort(keys)
	return keys
}
