package runner

import (
	"context"
	"maps"
	"slices"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

const summaryFile = "summary.json"

// The datasets library goes by a folder's commonest kind of file, which the
// summary would make JSON where there is one shard, unless it is told this.
const (
	datasetsFile   = ".huggingface.yaml"
	datasetsConfig = "configs:\n  - config_name: default\n    data_files: \"*.parquet\"\n"
)

// summary is a stored [stage.Summary].
type summary struct {
	Files []dataset.File `json:"files"`
	Table [][]string     `json:"table"`
}

// sealRows ends a stage whose parts are all committed.
func (j *job) sealRows(ctx context.Context) error {
	shards := shardHashes(j.result.Parts)
	if loss := j.lossOfAllRows(); loss != "" && !j.planning {
		j.env().Logf("%s", loss)
	}
	if summarizer, ok := j.Value.(stage.Summarizer); ok {
		if len(j.result.Parts) == 0 {
			return j.noRows("sum up")
		}
		if err := j.summarize(ctx, summarizer, shards); err != nil {
			return err
		}
	}
	j.result.hash = dataset.Hash(shards).String()
	return nil
}

func (j *job) summarize(ctx context.Context, summarizer stage.Summarizer, shards []string) error {
	key := j.action("summary", shards...)
	if j.recall(key, &j.result.Summary) && j.hasFiles(j.result.Summary) {
		return nil
	}
	defer j.counter.Work()()
	found, err := summarizer.Summarize(ctx, func(yield func(dataset.Batch, error) bool) {
		for _, hash := range shards {
			if !yield(j.load(ctx, hash)) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	files := map[string][]byte{datasetsFile: []byte(datasetsConfig)}
	maps.Copy(files, found.Files)
	if files[summaryFile], err = dataset.IndentedJSON(found.JSON); err != nil {
		return err
	}
	j.result.Summary = &summary{Table: found.Table}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		hash, err := j.store.Put(files[name])
		if err != nil {
			return err
		}
		j.result.Summary.Files = append(j.result.Summary.Files, dataset.File{Name: name, Hash: hash})
	}
	return j.record(key, j.result.Summary)
}

func (j *job) hasFiles(s *summary) bool {
	return s != nil && len(s.Files) > 0 && !slices.ContainsFunc(s.Files, func(f dataset.File) bool { return !j.store.Has(f.Hash) })
}
