package exec

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/sourcegraph/conc"

	"pathfinder/internal/picture"
	"pathfinder/internal/tail"
)

// grace is how long a command has to end by itself, once its output is of no more use.
const grace = time.Second

// run starts the command once. Writing and reading go on side by side, so it may
// answer each row at once, or only when it has read them all.
func (s *Stage) run(ctx context.Context, p *pass) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	var said tail.Buffer
	command := exec.CommandContext(running, s.Command[0], s.Command[1:]...)
	command.Dir, command.Stderr = string(s.Dir), &said
	command.Env = append(slices.Clone(s.env.Environ), "PWD="+command.Dir, "PF_IMAGES="+filepath.Join(s.env.Store, picture.Folder))
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that its children can be ended with it
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = grace
	input, err := command.StdinPipe()
	if err != nil {
		return err
	}
	output, sink, err := os.Pipe() // not StdoutPipe, which Wait would close before it is read
	if err != nil {
		return err
	}
	defer output.Close()
	command.Stdout = sink
	if err := errors.Join(command.Start(), sink.Close()); err != nil {
		return err
	}

	format := formats[s.Format]
	var bad error
	var streams conc.WaitGroup
	streams.Go(func() {
		w := bufio.NewWriterSize(input, 1<<16)
		// A command may stop reading. Whether that is a fault is for its exit status to say.
		_ = errors.Join(format.write(w, p.places), w.Flush(), input.Close())
	})
	streams.Go(func() {
		if bad = format.read(bufio.NewReaderSize(output, 1<<16), p); bad != nil {
			defer time.AfterFunc(grace, stop).Stop() // a command that is failing has yet to say why
			_, _ = io.Copy(io.Discard, output)
		}
	})
	exit := command.Wait()
	endedByUs := running.Err() != nil
	_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)           // whatever it left behind
	defer context.AfterFunc(running, func() { _ = output.Close() })() // a child that left the group may hold the pipe
	streams.Wait()

	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case exit != nil && !endedByUs && !errors.Is(exit, exec.ErrWaitDelay):
		return fmt.Errorf("%s failed (%w)%s", s.Command[0], exit, said.Quote())
	case bad != nil:
		return fmt.Errorf("%w%s", s.badOutput(bad), said.Quote())
	}
	return nil
}

func (s *Stage) badOutput(err error) error {
	return fmt.Errorf("%s wrote bad output: %w", s.Command[0], err)
}
