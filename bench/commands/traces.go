package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"pathfinder/bench/internal/process"
)

const tracesPipeline = `
variable "teacher" { default = "rules" }
variable "url" { default = null }
llm "teacher" {
  model    = var.teacher
  base_url = var.url
}
source "rows" { path = "rows.jsonl" }
extract "rows" { input = source.rows }
edges "rows" { input = extract.rows }
prune "rows" { input = edges.rows }
unfold "rows" { input = prune.rows }
`

const execStage = `
exec "copy" {
  input   = unfold.rows
  command = ["cat"]
}
`

const traces = "out/unfold.rows"

// large is the number of rows that targets are set for. Above it, time may grow in proportion.
const large = 100_000

func (t *trial) scaled(d time.Duration) time.Duration {
	return d * time.Duration(max(t.rows, large)) / large
}

// traces takes rows of Medbullets' size to traces by the rules, and then times what reads those.
func (t *trial) traces() error {
	err := errors.Join(t.writePipeline(tracesPipeline), t.create("rows.jsonl", func(out io.Writer) error { return t.writeCases(out, t.rows) }))
	for _, step := range []func() error{t.startUp, t.plan, t.teach, t.afterRun, t.score, t.share, t.report, t.review, t.exec} {
		if err != nil {
			break
		}
		err = step()
	}
	return err
}

// repeated times a command that changes nothing, or the same each time.
func (t *trial) repeated(what string, rows int, goal target, args ...string) error {
	usage, err := median(func() (process.Usage, error) {
		_, usage, err := process.Run(t.pf(args...))
		return usage, err
	})
	if err == nil {
		t.add(line{what: what, rows: rows, Usage: usage, target: goal})
	}
	return err
}

func (t *trial) startUp() error {
	if t.rows >= large { // they read no rows
		return nil
	}
	instant := target{time: 50 * time.Millisecond}
	return errors.Join(t.repeated("`version`", 0, instant, "version"), t.repeated("`validate`", 0, instant, "validate", "p.hcl"))
}

// plan estimates the whole run for a model as the teacher, which must be sent nothing.
func (t *trial) plan() error {
	var requests atomic.Int64
	teacher := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer teacher.Close()
	err := t.repeated("`plan` for a model as the teacher", t.rows, target{}, "plan", "p.hcl", "--var", "teacher=gpt-4o", "--var", "url="+teacher.URL)
	if n := requests.Load(); n > 0 {
		return fmt.Errorf("a plan sent %d requests", n)
	}
	return err
}

// exec has the most to do for a command that returns every column.
func (t *trial) exec() error {
	if err := t.writePipeline(tracesPipeline + execStage); err != nil {
		return err
	}
	usage, err := t.runPipeline("ran")
	if err == nil {
		t.add(line{what: "`exec` of `cat`", rows: t.rows, Usage: usage, target: target{bytes: 1e9}})
	}
	return err
}

func (t *trial) teach() error {
	goal := target{time: t.scaled(30 * time.Second), bytes: 500e6}
	if t.rows > large {
		goal.bytes = 1e9
	}
	first, err := t.runPipeline("ran")
	if err != nil {
		return err
	}
	t.add(line{what: "`run`: `source` and the four `rules` stages, 4 kB a row", rows: t.rows, Usage: first, target: goal})
	again, err := median(func() (process.Usage, error) { return t.runPipeline("cached") })
	if err == nil {
		t.add(line{what: "`run` again", rows: t.rows, Usage: again, target: target{time: t.scaled(200 * time.Millisecond)}})
	}
	return err
}

func (t *trial) afterRun() error {
	return errors.Join(
		t.repeated("`plan` again", t.rows, target{time: t.scaled(200 * time.Millisecond)}, "plan", "p.hcl"),
		t.repeated("`show --limit 3`", 0, target{}, "show", traces, "--limit", "3"),
		t.repeated("`gc`", t.rows, target{}, "gc"))
}
