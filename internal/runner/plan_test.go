package runner_test

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"pathfinder/internal/runner"
)

// plan expects each stage's reason to run, which is empty if it is cached.
func (w *world) plan(blocks string, reasons ...string) runner.Plan {
	w.Helper()
	pipeline, options := w.load(blocks)
	plan, err := runner.Foresee(w.Context(), pipeline, options)
	w.check(err)
	var got []string
	for _, s := range plan.Stages {
		if got = append(got, s.Reason); (s.Status == runner.Cached) != (s.Reason == "") {
			w.Errorf("got %+v", s)
		}
	}
	if !slices.Equal(got, reasons) {
		w.Errorf("got %q, want %q", got, reasons)
	}
	return plan
}

const never = "it has not finished a run yet"

func TestAPlanCarriesPendingRowsDownTheCascade(t *testing.T) {
	w := newWorld(t, "stored", "new", "newer")
	w.batches(func(id string) int { return strings.Count(id, "new") })
	plan := w.plan(twoTaught+aFit+aGuess, never, never, never, never, never)

	a, b := runner.Bill{Requests: 4, CostUSD: 0.5}, runner.Bill{Requests: 2, InputTokens: int64(len("new" + "newer")), CostUSD: 2}
	teacher := runner.Exposure{Address: "teacher.t", Host: "example.test", CostUSD: 2.5, SpentUSD: 1, BudgetUSD: 10}
	if plan.Stages[1].Bill != a || plan.Stages[2].Bill != b || plan.Requests != 6 ||
		!slices.Equal(plan.Hosts, []string{"example.test"}) || !slices.Equal(plan.Teachers, []runner.Exposure{teacher}) {
		t.Errorf("got %+v", plan)
	}
	if i := slices.IndexFunc(plan.Stages, func(s runner.Step) bool { return s.Rows != 3 }); i >= 0 {
		t.Errorf("got %+v", plan.Stages[i])
	}
	if left := slices.Concat(w.glob("out"), w.glob(".pf/*/*")); left != nil || w.opens.Load() != 3 {
		t.Errorf("a plan left %v, and opened %d blocks", left, w.opens.Load())
	}
}

func TestAPlanWarnsOfABudgetTooSmall(t *testing.T) {
	w := newWorld(t, manyLines()...)
	w.batches(func(string) int { return 1 })
	var text bytes.Buffer
	w.check(w.plan(twoTaught, never, never, never).Print(&text))
	if want := "example.test through teacher.t, which has $9.00 left of its $10.00: the run would stop"; !strings.Contains(text.String(), want) {
		t.Error(text.String())
	}
}

func TestAPlanSaysWhatChanged(t *testing.T) {
	w := newWorld(t, "x", "y")
	all := twoTaught + aFit + aGuess
	edit := func(from, to string) string { return strings.Replace(all, from, to, 1) }
	w.expect(all, "ran ran ran ran ran")
	w.check(os.RemoveAll(w.path("out")))

	w.plan(all, "", "", "", "", "")
	w.plan(edit(`"!"`, `"?"`), "", "", "suffix changed from ! to ?", "", "")
	w.plan(edit("host =", `; model = "big"; host =`+` "h" ;} #`), "", `teacher.model changed from "" to big`, `teacher.model changed from "" to big`, "", "")
	w.plan(edit(`{ input = mark.a }`, `{; input = mark.a; seed = 1 ;}`), "", "", "", "seed changed from 0 to 1", "fit.m runs first")
	w.setLines("y", "x")
	w.plan(all, "file changed", "words.in changed", "mark.a changed", "", "words.in changed")
	w.setLines("x", "y")
	w.check(os.RemoveAll(w.path(".pf/models")))
	w.plan(all, "", "", "", "part of its stored result is missing or damaged", "fit.m runs first")
}

func TestAPlanDoesNoWorkThatLeadsToNoBill(t *testing.T) {
	w := newWorld(t, "x")
	w.plan(twoMarks+`guess "g" {; input = mark.b; model = "./absent" ;}`, never, never, never,
		"it cannot be checked here: model: there is no folder "+w.path("absent")+": give a model's folder, a Hub id or a stage")
	if w.opens.Load() != 0 {
		t.Errorf("%d blocks were opened", w.opens.Load())
	}
}

func TestAPlanJoinsARunOnItsOwnMachineOnly(t *testing.T) {
	w := newWorld(t, "x")
	working, planned := make(chan struct{}), make(chan struct{})
	w.onTrain = func(context.Context, string) error {
		close(working)
		<-planned
		return nil
	}
	var running sync.WaitGroup
	running.Go(func() { w.expect(oneMark+aFit, "ran ran ran") }) // its model lies in tmp/ meanwhile
	defer running.Wait()
	defer close(planned)
	<-working
	w.plan(oneMark+aFit, "", "", never)
	w.setLines("x", "y")
	if plan := w.plan("", "file changed"); plan.Stages[0].Rows != 2 || w.glob(".pf/plans/*") != nil {
		t.Errorf("got %+v, and %v is left", plan, w.glob(".pf/plans/*"))
	}

	w.write(".pf/lock", "process 1 on another.test, since long ago")
	pipeline, options := w.load("")
	if _, err := runner.Foresee(w.Context(), pipeline, options); err == nil || !strings.Contains(err.Error(), "another.test") {
		t.Errorf("got %v", err)
	}
}
