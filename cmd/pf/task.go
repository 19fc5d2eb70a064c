package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"pathfinder/internal/device"
	"pathfinder/internal/executor"
	"pathfinder/internal/executor/cards"
	"pathfinder/internal/executor/slurm"
	"pathfinder/internal/runner"
)

// listCards is a variable so that a test can have GPUs.
var listCards = device.Cards

// setQueues says where a run's compute goes.
func setQueues(options *runner.Options, name string) error {
	cluster := new(slurm.Queue)
	options.Cluster = cluster
	switch name {
	case cluster.Name():
		options.Queue = func() executor.Queue { return cluster }
	case "local":
		options.Queue = sync.OnceValue(func() executor.Queue {
			if all := listCards(); len(all) > 1 {
				return cards.New(all)
			}
			return nil
		})
	default:
		return usageError{fmt.Errorf("there is no executor %q; choose local or %s", name, cluster.Name())}
	}
	return nil
}

func taskCommand() *cobra.Command {
	var tied bool
	command := &cobra.Command{
		Use:    executor.TaskCommand + " FOLDER INDEX",
		Short:  "Do a task that pf run has queued",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			index, err := strconv.Atoi(args[1])
			if err != nil {
				return usageError{err}
			}
			// Slurm may send SIGTERM twice, so a second one does not end the process.
			ctx, stop := signal.NotifyContext(command.Context(), stopSignals...)
			defer stop()
			warning := make(chan os.Signal, 1)
			signal.Notify(warning, syscall.SIGUSR1)
			runtime.GOMAXPROCS(min(slurm.CPUs(), runtime.GOMAXPROCS(0))) // 0 changes nothing
			host, _ := os.Hostname()                                     // it is only shown
			node := executor.Node{Name: cmp.Or(slurm.Node(), host), Log: command.ErrOrStderr(), Warning: warning, Requeue: slurm.Requeue}
			if tied {
				node.Name, node.SharesHost = "GPU "+os.Getenv(device.VisibleVariable), true
				var untie context.CancelFunc
				ctx, untie = context.WithCancel(ctx)
				go func() {
					_, _ = io.Copy(io.Discard, command.InOrStdin())
					untie()
				}()
			}
			err = executor.Serve(ctx, args[0], index, node, func(ctx context.Context, t *executor.Task) error {
				return runner.Serve(ctx, kinds, t)
			})
			if errors.Is(err, executor.ErrTold) {
				os.Exit(exitFailed)
			}
			return err
		},
	}
	command.Flags().BoolVar(&tied, cards.TiedFlag, false, "stop when standard input ends")
	return command
}
