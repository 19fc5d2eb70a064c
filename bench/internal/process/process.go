// Package process builds, runs and measures the programs that benchmarks compare.
package process

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
)

// PF brings bin/pf up to date, and returns its absolute path. Call it from the repository's root.
func PF() (string, error) {
	if _, _, err := Run(exec.Command("make", "--silent", "build")); err != nil {
		return "", err
	}
	return filepath.Abs("bin/pf")
}

// Python returns a command that runs a peer's source on $PYTHON, which make sets.
func Python(ctx context.Context, source string, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, cmp.Or(os.Getenv("PYTHON"), "python3"), append([]string{"-c", source}, args...)...)
}

// Usage is what a process took.
type Usage struct {
	Start     time.Time
	Wall, CPU time.Duration
	PeakBytes int64
}

// Run returns what a command printed, unless its Stdout is set. An error ends with what it said on Stderr.
func Run(command *exec.Cmd) (printed []byte, _ Usage, _ error) {
	var output, said bytes.Buffer
	if command.Stdout == nil {
		command.Stdout = &output
	}
	if command.Stderr == nil {
		command.Stderr = &said
	} else {
		command.Stderr = io.MultiWriter(command.Stderr, &said)
	}
	// Linux starts a child's peak memory at its parent's, so that is brought down to what is in use.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	start := time.Now()
	if err := command.Run(); err != nil {
		return nil, Usage{}, fmt.Errorf("%s: %w\n%s", filepath.Base(command.Path), err, strings.TrimSpace(said.String()))
	}
	state := command.ProcessState
	return output.Bytes(), Usage{start, time.Since(start), state.UserTime() + state.SystemTime(), PeakBytes(state)}, nil
}

// JSON runs a command, and decodes what it printed into output. Unless input is nil, it is sent as JSON.
func JSON(command *exec.Cmd, input, output any) (Usage, error) {
	if input != nil {
		encoded, err := json.Marshal(input)
		if err != nil {
			return Usage{}, err
		}
		command.Stdin = bytes.NewReader(encoded)
	}
	printed, usage, err := Run(command)
	if err != nil {
		return usage, err
	}
	return usage, json.Unmarshal(printed, output)
}

// PeakBytes is the most memory that a finished process held.
func PeakBytes(state *os.ProcessState) int64 {
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" { // the others count kilobytes
		peak *= 1024
	}
	return peak
}
