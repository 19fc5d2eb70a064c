// Package exec streams rows through any command, which filters them, changes
// them or adds columns.
package exec

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"pathfinder/internal/dataset"
	"pathfinder/internal/parallel"
	"pathfinder/internal/stage"
)

// Kind is the exec block.
var Kind = stage.PiperKind(stage.Spec{
	Name:    "exec",
	Doc:     "Streams rows through a command.",
	Version: 1,
}, func() stage.Piper { return &Stage{Format: "jsonl", Dir: "."} })

// Stage is one exec block.
type Stage struct {
	Input    stage.Input       `pf:"input,required" doc:"The rows."`
	Command  []string          `pf:"command,required" doc:"The program and its arguments. No shell reads them."`
	Format   string            `pf:"format" enum:"jsonl,arrow" doc:"Of standard input and output: JSON Lines, or an Arrow IPC stream."`
	Files    []stage.Path      `pf:"files" doc:"The files and folders that the output depends on."`
	Declared map[string]string `pf:"columns" enum:"string,int,float,bool,json,list(string),list(int),list(float)" doc:"The type of each column that it adds, by name. If not set, they are inferred."`
	Dir      stage.Path        `pf:"dir" doc:"Where it runs, from the pipeline's folder."`

	env   stage.Env
	facts stage.Facts
}

var scalarTypes = map[string]arrow.DataType{
	"string": arrow.BinaryTypes.String, "bool": arrow.FixedWidthTypes.Boolean,
	"int": arrow.PrimitiveTypes.Int64, "float": arrow.PrimitiveTypes.Float64,
}

// Columns implements [stage.Piper].
func (s *Stage) Columns() (added dataset.Schema, open bool) {
	for _, name := range slices.Sorted(maps.Keys(s.Declared)) {
		word := s.Declared[name]
		if element, ok := scalarTypes[strings.TrimSuffix(strings.TrimPrefix(word, "list("), ")")]; !ok {
			added = append(added, dataset.JSONField(name))
		} else if strings.HasPrefix(word, "list(") {
			added = append(added, dataset.Field(name, dataset.ListOf(element)))
		} else {
			added = append(added, dataset.Field(name, element))
		}
	}
	return added, s.Declared == nil
}

// Check implements [stage.Checker].
func (s *Stage) Check() error {
	var problems []error
	if len(s.Command) == 0 || s.Command[0] == "" {
		problems = append(problems, stage.Invalid("command", "It names no program."))
	} else if words := strings.Fields(s.Command[0]); len(s.Command) == 1 && len(words) > 1 && !s.isFile(s.Command[0]) {
		problems = append(problems, stage.Invalid("command", `This is a list of arguments, and no shell reads it: write ["%s"].`, strings.Join(words, `", "`)))
	}
	for _, name := range []string{"", idColumn, filterColumn, rejectColumn} {
		if _, ok := s.Declared[name]; ok {
			problems = append(problems, stage.Invalid("columns", "A command cannot add a column named %q.", name))
		}
	}
	return errors.Join(problems...)
}

func (s *Stage) locate(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(string(s.Dir), name)
}

func (s *Stage) isFile(name string) bool {
	info, err := os.Stat(s.locate(name))
	return err == nil && info.Mode().IsRegular()
}

// Prepare implements [stage.Preparer].
func (s *Stage) Prepare(_ context.Context, env stage.Env) (_ stage.Facts, err error) {
	s.env = env
	s.facts, err = s.hashFiles()
	return s.facts, err
}

var scriptExtensions = []string{".py", ".sh", ".r", ".js", ".mjs", ".ts", ".pl", ".rb", ".jl", ".lua", ".awk", ".jq", ".jar"}

// hashFiles also covers the scripts that the command names, since leaving one out of
// files would keep its old results after an edit.
func (s *Stage) hashFiles() (_ stage.Facts, err error) {
	facts := stage.Facts{}
	for i, path := range s.Files {
		if facts[fmt.Sprintf("files[%d]", i)], err = s.env.Hash(string(path)); err != nil {
			return nil, fmt.Errorf("files: %w", err)
		}
	}
	for i, arg := range s.Command {
		ownProgram := i == 0 && strings.Contains(arg, "/") && !filepath.IsAbs(arg)
		if (ownProgram || slices.Contains(scriptExtensions, strings.ToLower(filepath.Ext(arg)))) && s.isFile(arg) {
			if facts["script "+arg], err = s.env.Hash(s.locate(arg)); err != nil {
				return nil, err
			}
		}
	}
	return facts, nil
}

// Pipe implements [stage.Piper].
func (s *Stage) Pipe(ctx context.Context, shards []dataset.Batch, advance func(int)) ([]stage.Piped, error) {
	added, open := s.Columns()
	sheets := make([]*sheet, len(shards))
	for i, rows := range shards {
		sheets[i] = newSheet(rows, added, open)
	}
	passes, err := planPasses(sheets, advance)
	if err != nil {
		return nil, err
	}
	for _, p := range passes {
		if err := s.run(ctx, p); err != nil {
			return nil, err
		}
		advance(len(p.places) - p.answered)
	}
	if now, err := s.hashFiles(); err != nil || !maps.Equal(now, s.facts) {
		return nil, errors.Join(errors.New("its script or files changed while it ran, so its output is not kept: run again"), err)
	}
	var piped []stage.Piped
	for result, err := range parallel.Map(slices.Values(sheets), func(sheet *sheet) (stage.Piped, error) { return sheet.result(s.env.Store) }) {
		if err != nil {
			return nil, s.badOutput(err)
		}
		piped = append(piped, result)
	}
	return piped, nil
}
