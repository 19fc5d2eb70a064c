package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pathfinder/internal/config"
	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// In the pf of a test, $CARDS stands for a machine's GPUs, and $HOLD lets the test stop a task halfway.
func init() {
	if cards := os.Getenv("CARDS"); cards != "" {
		listCards = func() []string { return strings.Split(cards, ",") }
	}
	kinds = append(kinds, stage.TrainerKind(stage.Spec{Name: "meeting"}, func() stage.Trainer[struct{}] { return &meeting{} }))
	for i := range kinds {
		if os.Getenv("HOLD") != "" {
			makeHoldable(&kinds[i])
		}
	}
}

// hold stops the one process that takes the file $HOLD/KIND, until $HOLD/KIND.held is
// deleted or the process is told to stop. That file names its node.
func hold(ctx context.Context, kind string) {
	wanted := filepath.Join(os.Getenv("HOLD"), kind)
	if os.Remove(wanted) != nil {
		return
	}
	_ = os.WriteFile(wanted+".held", []byte(os.Getenv("SLURMD_NODENAME")+"\n"), 0o666)
	for _, err := os.Stat(wanted + ".held"); err == nil && ctx.Err() == nil; _, err = os.Stat(wanted + ".held") {
		time.Sleep(50 * time.Millisecond)
	}
}

// makeHoldable holds a trainer after its first step, and a Batcher before its first row.
func makeHoldable(k *stage.Kind) {
	plain := *k
	k.Collect = func(block any) stage.TrainingSet { return heldSet{plain.Collect(block), k.Name} }
	k.Start = func(block any, shard dataset.Batch) (stage.Task, error) {
		task, err := plain.Start(block, shard)
		if batch := task.Batch; batch != nil {
			task.Batch = func(ctx context.Context, advance func(int)) ([]error, error) {
				hold(ctx, k.Name)
				return batch(ctx, advance)
			}
		}
		return task, err
	}
}

type heldSet struct {
	stage.TrainingSet
	kind string
}

func (s heldSet) Train(ctx context.Context, dir string, report stage.Reporter) error {
	return s.TrainingSet.Train(ctx, dir, heldReporter{report, func() { hold(ctx, s.kind) }})
}

type heldReporter struct {
	stage.Reporter
	hold func()
}

func (r heldReporter) Step(done, total int, status string) {
	if r.Reporter.Step(done, total, status); done == 1 {
		r.hold()
	}
}

// meeting is a trainer that takes its card, and ends only once two have begun.
type meeting struct {
	Input stage.Input `pf:"input,required"`
	Name  string      `pf:"name"`
}

func (m *meeting) Train(ctx context.Context, _ []struct{}, dir string, _ stage.Reporter) error {
	card := os.Getenv("CUDA_VISIBLE_DEVICES")
	if err := os.Mkdir("taken-"+card, 0o777); err != nil {
		return err
	}
	defer os.Remove("taken-" + card)
	if err := os.Mkdir("begun-"+m.Name, 0o777); err != nil {
		return err
	}
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if begun, _ := filepath.Glob("begun-*"); len(begun) > 1 {
			return os.WriteFile(filepath.Join(dir, "card"), []byte(card), 0o666)
		}
		if time.Since(start) > time.Minute || ctx.Err() != nil {
			return fmt.Errorf("%s ran alone", m.Name)
		}
	}
}

func TestTrainersAndShardsRunOneToACard(t *testing.T) {
	l := newLab(t, "")
	l.write("p.hcl", `
source "s" {
  for_each = range(3)
  path     = "${each.key}.jsonl"
}
meeting "m" {
  for_each = { a = "a", b = "b", c = "c", d = "d", twin = "a" }
  name     = each.value
  input    = source.s
}
exec "x" {
  input   = source.s
  command = ["sh", "-c", "echo $CUDA_VISIBLE_DEVICES >> cards; cat"]
}`)
	p := l.command("CARDS=GPU-3f2a,7")
	if p.Run() != nil {
		t.Fatal(&p.stderr)
	}
	var used []string
	for _, name := range []string{"a", "b", "c", "d"} {
		used = append(used, l.read("out/meeting.m."+name+"/card"))
	}
	if slices.Sort(used); !slices.Equal(slices.Compact(used), []string{"7", "GPU-3f2a"}) {
		t.Errorf("the trainers had the cards %v", used)
	}
	if cards := l.read("cards"); !regexp.MustCompile(`^((7|GPU-3f2a)\n){2}$`).MatchString(cards) {
		t.Errorf("three shards on two cards started the command with %q", cards)
	}
}

func TestATaskGetsEverySettingOfItsBlock(t *testing.T) {
	pipeline, err := config.Load("../../pipelines/ablation.hcl", kinds, config.Options{VarFiles: []string{"../../pipelines/tiny/ablation.hcl"}})
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range pipeline {
		if b.Kind.Role != stage.Trains && b.Kind.Role != stage.Batches {
			continue
		}
		rebuilt := b.Kind.New()
		settings, err := stage.MarshalSettings(b.Value)
		if err = errors.Join(err, stage.UnmarshalSettings(settings, rebuilt)); err != nil || !reflect.DeepEqual(rebuilt, b.Value) {
			t.Errorf("%s became %+v: %v", b.Address(), rebuilt, err)
		}
	}
}

func (l lab) read(name string) string {
	l.Helper()
	text, err := os.ReadFile(filepath.Join(l.dir, name))
	l.check(err)
	return string(text)
}
