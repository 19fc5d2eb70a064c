package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"pathfinder/bench/internal/process"
	"pathfinder/internal/safetensors"
)

// binary is the absolute path of pf, or is empty.
type binary string

var errNoBinary = errors.New("this needs -pf bin/pf")

func (pf binary) command(ctx context.Context, dir string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, string(pf), args...)
	if command.Dir = dir; pf == "" {
		command.Err = errNoBinary
	}
	return command
}

// run runs a pipeline in dir, and returns what pf said too.
func (pf binary) run(ctx context.Context, dir, pipeline string) (said string, _ process.Usage, _ error) {
	if err := os.WriteFile(filepath.Join(dir, "p.hcl"), []byte(pipeline), 0o666); err != nil {
		return "", process.Usage{}, err
	}
	var log strings.Builder
	command := pf.command(ctx, dir, "run", "p.hcl")
	command.Stderr = &log
	_, usage, err := process.Run(command)
	return log.String(), usage, err
}

const graphs = `
llm "teacher" { model = "rules" }
extract "rows" { input = source.rows }
edges "rows" { input = extract.rows }
prune "rows" { input = edges.rows }
`

const medbullets = "../shared/data/medbullets/medbullets_op5.csv"

// teach returns n of the traces that the built-in teacher makes of Medbullets, or without it of the sample.
func (pf binary) teach(ctx context.Context, dir string, n int) ([]traced, error) {
	path := medbullets
	if _, err := os.Stat(path); err != nil {
		path = sample
	}
	log.Printf("The traces are of %s.", path)
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	source := fmt.Sprintf("source \"rows\" {\npath = %q\nsample = %d\n}", path, 2*n) // some may be rejected
	if _, _, err := pf.run(ctx, dir, source+graphs+`unfold "rows" { input = prune.rows }`); err != nil {
		return nil, err
	}
	lines, _, err := process.Run(pf.command(ctx, dir, "show", "out/unfold.rows", "--json", "--limit", fmt.Sprint(n)))
	if err != nil {
		return nil, err
	}
	return decodeLines[traced](lines)
}

// trainingPipeline asks for what the engine is given directly.
func (j job) trainingPipeline() string {
	text := `source "rows" { path = "rows.jsonl" }`
	own := "input = source.rows\nwarmup_ratio = 0"
	if j.Kind == grpo {
		text += graphs
		own = fmt.Sprintf("input = prune.rows\ngenerations = %d\nmin_tokens = %d\nmax_tokens = %[2]d\nbeta = %g\nlora = { rank = %d, alpha = %g, dropout = %g }",
			j.Generations, j.Completion, j.Beta, j.LoRA.Rank, j.LoRA.Alpha, j.LoRA.Dropout)
	}
	return text + fmt.Sprintf("\n%s \"timed\" {\nmodel = %q\nprompt = %q\ndevice = %q\nprecision = \"bf16\"\nbatch_size = %d\nmax_steps = %d\nlearning_rate = %g\n%s\n}\n",
		j.Kind, j.Model, j.template(), j.Device, j.Prompts, j.Runs, j.LearningRate, own)
}

var deviceLine = regexp.MustCompile(`on the \w+ \((.*)\), in`)

// train goes by the metrics and the weights that the stage saves.
func (pf binary) train(ctx context.Context, j job) (t timing, _ error) {
	var rows bytes.Buffer
	for _, r := range j.Rows {
		if err := json.NewEncoder(&rows).Encode(r.traced); err != nil {
			return t, err
		}
	}
	if err := os.WriteFile(filepath.Join(j.dir, "rows.jsonl"), rows.Bytes(), 0o666); err != nil {
		return t, err
	}
	said, usage, err := pf.run(ctx, j.dir, j.trainingPipeline())
	if err != nil {
		return t, err
	}
	if found := deviceLine.FindStringSubmatch(said); found != nil {
		t.Device = found[1]
	}
	t.Through, t.PeakBytes = "`pf run`", usage.PeakBytes
	saved := filepath.Join(j.dir, "out", j.Kind+".timed")
	lines, err := os.ReadFile(filepath.Join(saved, "metrics.jsonl"))
	if err != nil {
		return t, err
	}
	steps, err := decodeLines[map[string]*float64](lines)
	if err != nil {
		return t, err
	}
	for _, step := range steps {
		if err := t.addStep(j, func(name string) float64 {
			if step[name] == nil {
				return math.NaN()
			}
			return *step[name]
		}); err != nil {
			return t, err
		}
	}
	if j.Kind == grpo {
		saved = filepath.Join(saved, "adapter", "adapter_model.safetensors")
	}
	t.Trained, err = countWeights(saved)
	return t, err
}

func countWeights(path string) (n int, _ error) {
	file, err := safetensors.Open(path)
	if err != nil {
		return 0, err
	}
	for _, name := range file.Names() {
		tensor, _ := file.Tensor(name)
		size := 1
		for _, side := range tensor.Shape {
			size *= side
		}
		n += size
	}
	return n, file.Close()
}

func (pf binary) ask(ctx context.Context, j job) (timing, error) {
	item := j.Rows[0].traced
	args := []string{"ask", "--model", j.Model, "--device", j.Device, "--precision", "bf16", "--temperature", "0", "--max-tokens", "1", item.Question}
	for _, option := range item.Options {
		args = append(args, "--option", option.Text)
	}
	t, err := timeAnswers(j, func() *exec.Cmd { return pf.command(ctx, j.dir, args...) })
	t.Through = "`pf ask`"
	return t, err
}

// runFull runs the default pipeline with an empty store, and logs its tables.
func (pf binary) runFull(ctx context.Context, j job) (timing, error) {
	path, err := filepath.Abs("pipelines/full.hcl")
	if err != nil {
		return timing{}, err
	}
	command := pf.command(ctx, j.dir, "run", path)
	command.Stdout = log.Writer()
	_, usage, err := process.Run(command)
	return timing{Seconds: []float64{usage.Wall.Seconds()}, PeakBytes: usage.PeakBytes, Through: "`pf run`"}, err
}
