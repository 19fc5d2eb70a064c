// Command bench times pf's engine beside transformers and PEFT, on the same
// work in the same run, and prints one table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
)

func main() {
	suite := flag.String("suite", "cpu", "the work to time: cpu, images, images-trl, gpu or rehearsal")
	only := flag.String("only", "", "time only the work whose name holds this")
	python := flag.String("python", "", "a Python with torch, transformers and peft; without one, only pf is timed")
	profile := flag.String("cpuprofile", "", "write a profile of pf's side to this file")
	bare := flag.Bool("rows", false, "print tab-separated rows with no heading")
	flag.Parse()
	log.SetFlags(0)
	works := slices.DeleteFunc(suites[*suite], func(w work) bool { return !strings.Contains(w.Name, *only) })
	if len(works) == 0 {
		log.Fatalf("suite %q has no work named %q", *suite, *only)
	}
	err := profiled(*profile, func() error {
		// When it is told to stop, it still prints what it has measured.
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if *bare {
			return run(ctx, works, *python, os.Stdout)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		defer table.Flush()
		fmt.Fprintln(table, heading)
		return run(ctx, works, *python, table)
	})
	if err != nil {
		log.Fatal(err)
	}
}

func profiled(path string, do func() error) error {
	if path == "" {
		return do()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return do()
}

// run writes a row for each work that pf can do, whatever becomes of the peer.
func run(ctx context.Context, works []work, python string, table io.Writer) (failures error) {
	for _, w := range works {
		r, err := compare(ctx, w, python)
		if r.mine.Seconds != nil {
			fmt.Fprintln(table, r)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%v: %w", w, err))
		}
	}
	return failures
}

func compare(ctx context.Context, w work, python string) (row, error) {
	if w.Format != "" {
		store, err := os.MkdirTemp("", "bench-")
		if err != nil {
			return row{}, err
		}
		defer os.RemoveAll(store)
		if err := w.drawImages(store); err != nil {
			return row{}, err
		}
	}
	mine, err := ours(ctx, w)
	if err != nil {
		return row{}, err
	}
	log.Printf("%v: pf (%s): %.2f s", w, mine.Setup, mine.Seconds)
	r := row{work: w, mine: mine, noPeer: "not run"}
	if python == "" {
		return r, nil
	}
	theirs, err := peer(ctx, python, w)
	if err == nil && theirs.Tokens != mine.Tokens {
		err = fmt.Errorf("%d tokens a step, but pf did %d", theirs.Tokens, mine.Tokens)
	}
	if err != nil {
		r.noPeer = fmt.Sprintf("%.60s", err)
		return r, fmt.Errorf("the peer: %w", err)
	}
	log.Printf("%v: peer (%s): %.2f s", w, theirs.Setup, theirs.Seconds)
	r.theirs, r.noPeer = theirs, ""
	return r, nil
}
