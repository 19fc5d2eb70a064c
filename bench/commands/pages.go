package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"pathfinder/bench/internal/process"
)

const maxReportBytes = 10e6

func (t *trial) report() error {
	_, usage, err := process.Run(t.pf("report", "p.hcl", "--file", "fresh.html")) // only once: it keeps a file that is current
	if err != nil {
		return err
	}
	t.add(line{what: "`report`", rows: t.rows, Usage: usage, target: target{time: t.scaled(5 * time.Second)}})
	info, err := os.Stat(t.path("fresh.html"))
	if err == nil && info.Size() > maxReportBytes {
		return fmt.Errorf("the report takes %s", formatBytes(info.Size()))
	}
	return err
}

func (t *trial) review() error {
	command, start := t.pf("review", "p.hcl"), time.Now()
	printed, err := command.StdoutPipe()
	if err := errors.Join(err, command.Start()); err != nil {
		return err
	}
	url, err := bufio.NewReader(printed).ReadString('\n')
	ready := time.Since(start)
	var slowest time.Duration
	if err == nil {
		slowest, err = t.browse(strings.TrimSpace(url))
	}
	if err := errors.Join(err, command.Process.Signal(os.Interrupt), command.Wait()); err != nil {
		return err
	}
	t.add(line{what: "`review`: its start", rows: t.rows, Usage: process.Usage{Wall: ready, PeakBytes: process.PeakBytes(command.ProcessState)}})
	t.add(line{what: "`review`: its slowest page or search", rows: t.rows, Usage: process.Usage{Wall: slowest}, target: target{time: t.scaled(300 * time.Millisecond)}})
	return nil
}

func (t *trial) browse(url string) (slowest time.Duration, _ error) {
	const list = "api/rows?stage=unfold.rows"
	all := fmt.Sprintf(`"total":%d,`, t.rows)
	for _, r := range []struct{ route, reply string }{
		{"", "<title>"},
		{"api/overview", `"trace_words"`},
		{fmt.Sprint(list, "&offset=", t.rows-1), all},
		{"api/item?stage=unfold.rows&shard=0&row=0", `"passed":true`},
		{"api/task?stage=unfold.rows&protocol=quality&n=1", `"passed":true`},
		{fmt.Sprintf("%s&q=%%22record+%d,%%22", list, t.rows/2), `"total":1,`},
		{list + "&q=teratomatosis", `"total":0,`},
		{list + "&q=blood+pressure+pulse+answer+support", all},
	} {
		start := time.Now()
		if err := fetch(url+r.route, r.reply); err != nil {
			return 0, fmt.Errorf("/%s: %w", r.route, err)
		}
		slowest = max(slowest, time.Since(start))
	}
	return slowest, nil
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
