package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"pathfinder/internal/dataset"
	"pathfinder/internal/llm/llmtest"
	"pathfinder/internal/runner"
	"pathfinder/internal/stage"
)

var caseNumber = regexp.MustCompile(`Case (\d+)`)

// teach answers any stage about a question that starts "Case N" and whose answer
// is the second of two options. A reply that reached another row would show.
func teach(r llmtest.Request) llmtest.Reply {
	text := map[string]string{
		"extract": `{"nodes": [{"text": "sign #", "type": "symptom", "origin": "question"}, {"text": "cause #", "type": "hypothesis", "origin": "reasoning"}]}`,
		"edges": `{"paths": [{"option": "A", "steps": [{"node": 0, "relation": "refute"}]}, {"option": "B", "steps": [{"node": 0, "relation": "support"}]},
			{"option": "B", "steps": [{"node": 0, "relation": "derive"}, {"node": 1, "relation": "support"}]}]}`,
		"prune":  `{"keep": [0, 2]}`,
		"unfold": `{"paragraphs": [{"option": "A", "text": "Not with {0} in #, so {2}."}, {"option": "B", "text": "The {0} shows {1}, so {3}."}]}`,
	}[r.Format.Schema.Name]
	return llmtest.Reply{Text: strings.ReplaceAll(text, "#", caseNumber.FindStringSubmatch(r.Body)[1])}
}

// A lab's rows come from several files, and so in several shards.
const labFiles, rowsInFile = 3, 12

const teaching = `
llm "teacher" {
  model       = "small"
  base_url    = %q
  api_key_env = "KEY"
  concurrency = %d
  timeout     = 0.3
  max_retries = 100
}
source "s" {
  for_each = range(%d)
  path     = "${each.key}.jsonl"
}
extract "s" { input = source.s }
edges "s" { input = extract.s }
prune "s" { input = edges.s }
unfold "s" { input = prune.s }
`

const training = `
sft "m" {
  model      = %q
  input      = unfold.s
  prompt     = "Q: {{.Question}}"
  batch_size = 2
  max_steps  = 24
  save_steps = 2
}
grpo "m" {
  model       = sft.m
  input       = prune.s
  batch_size  = 1
  generations = 2
  max_tokens  = 8
  max_steps   = 24
  save_steps  = 2
  lora        = { rank = 2 }
}
predict "a" {
  model      = grpo.m
  input      = source.s
  max_tokens = 8
}
eval "a" { input = predict.a }
`

const concurrency = 4

// lab is a folder in which the real process runs the whole method.
type lab struct {
	*testing.T
	dir string
}

func newLab(t *testing.T, teacherURL string) lab {
	l := lab{t, t.TempDir()}
	model, err := filepath.Abs("../../internal/model/testdata/qwen3")
	l.check(err)
	l.write("p.hcl", fmt.Sprintf(teaching+training, teacherURL, concurrency, labFiles, model))
	for file := range labFiles {
		var rows strings.Builder
		for i := range rowsInFile {
			fmt.Fprintf(&rows, `{"question": "Case %d?", "options": ["iron", "zinc"], "answer": "B", "reasoning": "It fits."}`+"\n", file*rowsInFile+i)
		}
		l.write(fmt.Sprint(file, ".jsonl"), rows.String())
	}
	return l
}

func (l lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l lab) write(name, text string) {
	l.check(os.WriteFile(filepath.Join(l.dir, name), []byte(text), 0o666))
}

// process is a pf run, with what it prints.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// command prepares a run. The shell's words come before pf.
func (l lab) command(shell string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(l.Context(), "sh", append([]string{"-c", shell + ` exec pf run p.hcl --json "$@"`, "sh"}, args...)...)}
	p.Dir, p.Env, p.Stdout, p.Stderr = l.dir, append(os.Environ(), "KEY=none"), &p.stdout, &p.stderr
	return p
}

func (l lab) stages(p *process) []runner.Outcome {
	l.Helper()
	var report struct{ Stages []runner.Outcome }
	l.check(json.Unmarshal(p.stdout.Bytes(), &report))
	return report.Stages
}

// finish runs to the end, and returns the results.
func (l lab) finish(args ...string) map[string]string {
	l.Helper()
	if p := l.command("", args...); p.Run() != nil {
		l.Fatal(&p.stderr)
	}
	return l.results()
}

// results describes every file under out/, less the times in a training's logs and the report.
func (l lab) results() map[string]string {
	l.Helper()
	times := regexp.MustCompile(`"\w*(time|second)\w*":[^,}]*|"(metrics.jsonl|events.out.[\w.]+)",\s*"sha256": "\w*"`)
	results, out := map[string]string{}, os.DirFS(filepath.Join(l.dir, "out"))
	l.check(fs.WalkDir(out, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == stage.EventsFile || entry.Name() == "report.html" {
			return err
		}
		data, err := fs.ReadFile(out, name)
		results[name] = dataset.Hash(times.ReplaceAllString(string(data), "")).String()
		return err
	}))
	return results
}

func (l lab) compare(got, want map[string]string) {
	l.Helper()
	for name := range want {
		if got[name] != want[name] {
			l.Errorf("out/%s differs from an unbroken run's", name)
		}
	}
	if len(got) != len(want) {
		l.Errorf("out/ has %d files, and an unbroken run's %d", len(got), len(want))
	}
}
