package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"pathfinder/bench/internal/process"
)

//go:embed peers/*.py
var scripts embed.FS

// peer is a program that does a job too.
type peer struct {
	Name    string
	Script  string  // in peers/
	Options options // its fastest settings, as its script describes them
	SpeedUp float64 // pf's target
}

type options map[string]any

func (p peer) with(more options) peer {
	own := options{}
	maps.Copy(own, p.Options)
	maps.Copy(own, more)
	p.Options = own
	return p
}

func (p peer) time(ctx context.Context, j job) (t timing, err error) {
	dir, err := os.MkdirTemp(j.dir, "")
	if err != nil {
		return t, err
	}
	if err := os.CopyFS(dir, scripts); err != nil {
		return t, err
	}
	command := func(args ...string) *exec.Cmd {
		command := process.Python(ctx, "import runpy; runpy.run_module('"+p.Script+"', run_name='__main__')", args...)
		command.Env, command.Stderr = append(peerEnvironment(j), "PYTHONPATH="+filepath.Join(dir, "peers")), log.Writer()
		return command
	}
	if j.Kind == ask {
		t, err = timeAnswers(j, func() *exec.Cmd { return command(j.Model, j.Rows[0].Question) })
	} else {
		var usage process.Usage
		usage, err = process.JSON(command(), struct {
			job
			Options options `json:"options"`
		}{j, p.with(nil).Options}, &t)
		t.PeakBytes = usage.PeakBytes
	}
	if err != nil && ctx.Err() != nil {
		err = errors.New("stopped before it finished")
	}
	return t, err
}

// peerEnvironment has what makes PyTorch faster.
func peerEnvironment(j job) []string {
	card, _, _ := strings.Cut(os.Getenv("CUDA_VISIBLE_DEVICES"), ",")
	env := append(os.Environ(),
		"LD_PRELOAD="+cmp.Or(fastAllocator(), os.Getenv("LD_PRELOAD")),
		"PYTHONDONTWRITEBYTECODE=", // or each start would compile the libraries
		"HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_PROGRESS_BARS=1",
		"CUDA_VISIBLE_DEVICES="+cmp.Or(card, "0"),          // a Trainer takes all that it sees
		"PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True", // lets larger passes fit
	)
	if j.AVX2 {
		env = append(env, "ATEN_CPU_CAPABILITY=avx2", "ONEDNN_MAX_CPU_ISA=AVX2", "MKL_ENABLE_INSTRUCTIONS=AVX2")
	}
	return env
}

// fastAllocator returns the path of tcmalloc or jemalloc, if there is one.
func fastAllocator() string {
	for _, name := range []string{"libtcmalloc_minimal.so*", "libtcmalloc.so*", "libjemalloc.so*"} {
		for _, dir := range []string{"/usr/lib/*-linux-gnu", "/usr/lib64", "/usr/lib"} {
			if found, _ := filepath.Glob(filepath.Join(dir, name)); found != nil { // the patterns are well formed
				return found[0]
			}
		}
	}
	return ""
}

// lastLine is the gist of a peer's failure.
func lastLine(err error) string {
	text := strings.TrimSpace(err.Error())
	return text[strings.LastIndex(text, "\n")+1:]
}
