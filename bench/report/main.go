// Command report times the real pf report and pf review on generated rows of a
// real size. From the repository's root:
//
//	go run ./bench/report -rows 100000
//
// It exits 1 if a figure misses its bar.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"

	"pathfinder/bench/generate"
	"pathfinder/bench/internal/process"
)

const (
	reportSeconds, reportMegabytes = 5, 10
	requestMilliseconds            = 300
	tries                          = 5 // of each request, the first included; the slowest counts
)

func main() {
	rows := flag.Int("rows", 100_000, "the `number` of rows")
	flag.Parse()
	if err := run(*rows); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

type bench struct {
	dir    string
	rows   int
	table  *tabwriter.Writer
	misses []error
}

func run(rows int) error {
	dir, err := os.MkdirTemp("", "pf-report-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &bench{dir: filepath.Join(dir, "work"), rows: rows, table: tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	if _, err := generate.Project(b.dir, rows); err != nil {
		return err
	}
	if said, err := exec.Command("go", "build", "-o", b.dir, "./cmd/pf").CombinedOutput(); err != nil {
		return fmt.Errorf("build pf: %w\n%s", err, said)
	}
	fmt.Fprintf(os.Stderr, "Running %d rows on %d cores.\n", rows, runtime.GOMAXPROCS(0))
	if said, err := b.pf("run").CombinedOutput(); err != nil {
		return fmt.Errorf("pf run: %w\n%s", err, said)
	}
	fmt.Fprintln(b.table, "what\tmeasured\tbar")
	return errors.Join(b.report(), b.review(), b.table.Flush(), errors.Join(b.misses...))
}

func (b *bench) pf(verb string, flags ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(b.dir, "pf"), append([]string{verb, "p.hcl"}, flags...)...)
	command.Dir = b.dir
	return command
}

// note records a figure. A bar of 0 is none.
func (b *bench) note(what string, got, bar float64, unit string) {
	limit := "-"
	if bar > 0 {
		limit = fmt.Sprint(bar, " ", unit)
	}
	fmt.Fprintf(b.table, "%s\t%.3g %s\t%s\n", what, got, unit, limit)
	if bar > 0 && got > bar {
		b.misses = append(b.misses, fmt.Errorf("%s misses its bar", what))
	}
}

func (b *bench) noteUsage(name string, state *os.ProcessState) {
	peak := float64(process.PeakBytes(state))
	b.note(name+": CPU time", (state.UserTime() + state.SystemTime()).Seconds(), 0, "s")
	b.note(name+": peak memory", peak/1e6, 0, "MB")
}

func (b *bench) report() error {
	command, start := b.pf("report", "--file", "fresh.html"), time.Now()
	if said, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("pf report: %w\n%s", err, said)
	}
	b.note("report: time", time.Since(start).Seconds(), reportSeconds, "s")
	info, err := os.Stat(filepath.Join(b.dir, "fresh.html"))
	if err != nil {
		return err
	}
	b.note("report: size", float64(info.Size())/1e6, reportMegabytes, "MB")
	b.noteUsage("report", command.ProcessState)

	start = time.Now()
	err = b.pf("run").Run()
	b.note("run with nothing to do", 1e3*time.Since(start).Seconds(), 0, "ms")
	return err
}

func (b *bench) review() error {
	command, start := b.pf("review"), time.Now()
	printed, err := command.StdoutPipe()
	if err := errors.Join(err, command.Start()); err != nil {
		return err
	}
	url, err := bufio.NewReader(printed).ReadString('\n')
	if err == nil {
		b.note("review: start", time.Since(start).Seconds(), 0, "s")
		err = b.requests(strings.TrimSpace(url))
	}
	err = errors.Join(err, command.Process.Signal(os.Interrupt), command.Wait())
	b.noteUsage("review", command.ProcessState)
	return err
}

func (b *bench) requests(url string) error {
	const list = "api/rows?stage=unfold.rows"
	all := fmt.Sprintf(`"total":%d,`, b.rows)
	for _, r := range []struct{ what, route, reply string }{
		{"the page", "", "<title>"},
		{"the overview", "api/overview", `"trace_words"`},
		{"the last rows", fmt.Sprint(list, "&offset=", b.rows-1), all},
		{"a row", "api/item?stage=unfold.rows&shard=0&row=0", `"passed":true`},
		{"a row to review", "api/task?stage=unfold.rows&protocol=quality&n=1", `"passed":true`},
		{"a search that finds one", fmt.Sprintf("%s&q=%%22record+%d,%%22", list, b.rows/2), `"total":1,`},
		{"a search that finds none", list + "&q=teratomatosis", `"total":0,`},
		{"a search that finds all", list + "&q=blood+pressure+pulse+answer+support", all},
	} {
		var slowest time.Duration
		for range tries {
			start := time.Now()
			if err := fetch(url+r.route, r.reply); err != nil {
				return fmt.Errorf("%s: %w", r.what, err)
			}
			slowest = max(slowest, time.Since(start))
		}
		b.note("review: "+r.what, 1e3*slowest.Seconds(), requestMilliseconds, "ms")
	}
	return nil
}

// fetch fails unless the reply holds a text.
func fetch(url, want string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && !strings.Contains(string(reply), want) {
		return fmt.Errorf("the reply lacks %s: %.200s", want, reply)
	}
	return err
}
