package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

// parrot stands in for predict where a script needs responses that it can foresee.
type parrot struct {
	Input    stage.Input `pf:"input,required"`
	Name     string      `pf:"name"`
	Response string      `pf:"response"`
}

type parroted struct {
	Model    string `json:"model"`
	Response string `json:"response"`
}

func (p *parrot) Concurrency() int { return 1 }

func (p *parrot) Row(context.Context, struct{}) (parroted, error) {
	if p.Response == "panic" {
		panic("told to panic")
	}
	return parroted{p.Name, p.Response}, nil
}

// tracer stands in for unfold where a script needs short traces: each is its row's reasoning.
type tracer struct {
	Input stage.Input `pf:"input,required"`
}

type traced struct {
	Trace string `json:"trace"`
}

func (*tracer) Concurrency() int { return 1 }

func (*tracer) Row(_ context.Context, item reasoning.Item) (traced, error) {
	return traced{item.Reasoning}, nil
}

func TestMain(m *testing.M) {
	kinds = append(kinds, stage.MapperKind(stage.Spec{Name: "tracer"}, func() stage.Mapper[reasoning.Item, traced] { return &tracer{} }))
	kinds = append(kinds, stage.MapperKind(stage.Spec{Name: "parrot"}, func() stage.Mapper[struct{}, parroted] { return &parrot{} }))
	kinds = append(kinds, stage.TrainerKind(stage.Spec{Name: "impatient"}, func() stage.Trainer[traced] { return &impatient{} }))
	testscript.Main(m, map[string]func(){"pf": mainOrDie})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			root, err := filepath.Abs("../..")
			env.Setenv("PIPELINES", filepath.Join(root, "pipelines"))
			env.Setenv("TEACHER", steadyTeacher(t))
			env.Setenv("MODELS", filepath.Join(root, "internal", "model", "testdata"))
			return err
		},
	})
}

// exits runs a command that must fail with a status: exits 2 pf validate bad.hcl
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}
