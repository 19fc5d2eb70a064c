package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

// untilSignal returns a context that the first signal ends. The second ends the process.
func untilSignal(command *cobra.Command) (_ context.Context, stop func()) {
	ctx, stop := signal.NotifyContext(command.Context(), stopSignals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// interruptible is [untilSignal] for a run, which may take a while to stop and says so.
func interruptible(command *cobra.Command) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(command.Context())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, stopSignals...)
	go func() {
		if _, ok := <-signals; !ok {
			return
		}
		cancel()
		logTo(command)("\nStopping; training saves a checkpoint first. Press Ctrl-C again to stop at once.")
		if _, ok := <-signals; ok {
			os.Exit(exitFailed)
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}
