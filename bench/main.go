// Command bench times pf beside TRL, transformers and llama.cpp, on the same work in the same run, and prints
// a table in Markdown as it goes. It fails if a peer fails or does other work, but not if a target is missed.
// From the repository's root:
//
//	make bench                               # all of it
//	make bench ARGS='-suite avx2 -only GRPO'
//	go run ./bench -only GRPO -cpuprofile F  # pf alone
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"

	"pathfinder/bench/internal/machine"
)

// bench is what the flags ask for, and what has been seen so far.
type bench struct {
	pf       binary
	peers    string
	profiled bool
	limits   machine.Limits
	print    func(cells []string)

	versions []string
}

func main() {
	suite := flag.String("suite", "cpu", "the work to time, with commas between: cpu, shapes, avx2, run, images, gpu or rehearsal")
	only := flag.String("only", "", "time only the work whose name holds this")
	pf := flag.String("pf", "", "the `binary` to time training through; without it, the engine is called directly")
	peers := flag.String("peers", "", "time the peers too, on $PYTHON: all, or those of this `name`")
	profile := flag.String("cpuprofile", "", "call the engine directly, and write its profile to this `file`")
	bare := flag.Bool("rows", false, "print only tab-separated rows")
	flag.Parse()
	log.SetFlags(0)
	works, err := choose(*suite, *only)
	if err == nil && *pf != "" {
		*pf, err = filepath.Abs(*pf)
	}
	if err != nil {
		log.Fatal(err)
	}
	// When it is told to stop, it still prints what it has measured.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b := bench{pf: binary(*pf), peers: *peers, profiled: *profile != ""}
	err = profiled(*profile, func() error {
		if *bare {
			b.print = func(cells []string) { fmt.Println(strings.Join(cells[:6], "\t")) }
			return b.run(ctx, works)
		}
		return b.report(ctx, works)
	})
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func choose(names, only string) (works []work, _ error) {
	for name := range strings.SplitSeq(names, ",") {
		if suites[name] == nil {
			return nil, fmt.Errorf("there is no suite %q", name)
		}
		works = append(works, suites[name]...)
	}
	if works = slices.DeleteFunc(works, func(w work) bool { return !strings.Contains(w.Name, only) }); len(works) == 0 {
		return nil, fmt.Errorf("%s has no work named %q", names, only)
	}
	return works, nil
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

// report puts the table between the hardware and the versions. Limits are left out of a run without peers, to keep it short.
func (b *bench) report(ctx context.Context, works []work) (err error) {
	if b.peers != "" {
		if b.limits, err = machine.Measure(); err != nil {
			return err
		}
	}
	fmt.Printf("%s\n\n", machine.Describe(b.limits))
	b.print = func(cells []string) { fmt.Println(markdown(cells)) }
	b.print(heading)
	b.print(slices.Repeat([]string{"---"}, len(heading)))
	err = b.run(ctx, works)
	if slices.Sort(b.versions); b.versions != nil {
		allocator := "the system's allocator, as neither tcmalloc nor jemalloc was found"
		if path := fastAllocator(); path != "" {
			allocator = filepath.Base(path)
		}
		fmt.Printf("\nThe peers had %s, and %s.\n", strings.Join(slices.Compact(b.versions), ", "), allocator)
	}
	return err
}

func (b *bench) run(ctx context.Context, works []work) (failures error) {
	for _, w := range works {
		if err := b.compare(ctx, w); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%v: %w", w, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return failures
}
