package runner_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"pathfinder/internal/config"
	"pathfinder/internal/runner"
	"pathfinder/stages/exec"
)

// piped runs two sources, and so two shards, through a command that answers by id, and then through a Mapper.
func (w *world) piped(first, second string) (runner.Report, error) {
	w.write("more.txt", "b")
	w.write("answers", fmt.Sprintf("{\"id\":\"a\"%s}\n{\"id\":\"b\"%s}\n", first, second))
	_, options := w.load("")
	w.write("p.hcl", w.read("p.hcl")+`
words "more" { path = "more.txt" }
exec "x" {
  input   = [words.in, words.more]
  command = ["cat", "answers"]
  files   = ["answers"]
}
mark "m" { input = [exec.x, words.more] }`)
	pipeline, err := config.Load(w.path("p.hcl"), append(w.kinds(), exec.Kind), config.Options{})
	w.check(err)
	return runner.Run(w.Context(), pipeline, options)
}

func TestInferredColumnsHoldEveryShardAndReachLaterStages(t *testing.T) {
	w := newWorld(t, "a")
	for _, status := range []runner.Status{runner.Ran, runner.Cached} {
		w.check(os.RemoveAll(w.path("out")))
		report, err := w.piped(`,"n":1,"late":null,"list":[],"o":{"x":1}`, `,"n":0.5,"late":true,"list":[2],"o":{"y":"z"},"only":"b"`)
		w.check(err)
		const schema = "[{id utf8} {note utf8} {n float64} {late bool} {list list<int64>} {o struct<x: int64, y: utf8>} {only utf8} {mark utf8}]"
		if got := fmt.Sprint(w.manifest("out/mark.m").Schema); got != schema || report.Stages[2].Status != status || report.Stages[3].Status != status {
			t.Errorf("%s: %+v", got, report.Stages)
		}
		const rows = `{"id":"a","note":"","n":1,"late":null,"list":[],"o":{"x":1,"y":null},"only":null,"mark":"a"}
{"id":"b","note":"","n":0.5,"late":true,"list":[2],"o":{"x":null,"y":"z"},"only":"b","mark":"b"}
{"id":"b","note":"","n":null,"late":null,"list":null,"o":null,"only":null,"mark":"b"}`
		if got := strings.Join(w.output("out/mark.m"), "\n"); got != rows {
			t.Error(got)
		}
	}
	if _, err := w.piped(`,"n":1`, `,"n":"one"`); err == nil || !strings.Contains(err.Error(), `"n": some values are int64 and some utf8`) {
		t.Error(err)
	}
}

func TestABatcherStartsBeforeItsInputIsWhole(t *testing.T) {
	w := newWorld(t, manyLines()...)
	w.write("model/weights", "w")
	w.onRow = func(_ context.Context, id string) error {
		for start := time.Now(); id == fmt.Sprint("row", manyRows-1) && w.heavy.Load() == 0; time.Sleep(time.Millisecond) {
			if time.Since(start) > time.Minute {
				return fmt.Errorf("nothing opened while %s waited", id)
			}
		}
		return nil
	}
	w.expect(`mark "m" { input = words.in };guess "g" {;input = mark.m;model = "./model";}`, "ran ran ran")
}
