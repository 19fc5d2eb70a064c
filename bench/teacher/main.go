// Command teacher times pf's teacher client beside the bare openai client for
// Python. Both send the same requests to an instant server on the loopback
// interface, which is a process of its own on the same cores.
//
//	make bench-teacher
package main

import (
	"context"
	_ "embed" // the peer
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"text/tabwriter"

	"pathfinder/bench/internal/process"
)

// The bars that pf must clear, on 2 cores.
const (
	leastRate  = 4000
	leastRatio = 2
)

// timing is a client's run of some requests. CPU is the client's alone.
type timing struct {
	Concurrency int     `json:"concurrency"`
	Requests    float64 `json:"requests"`
	Seconds     float64 `json:"seconds"`
	CPUSeconds  float64 `json:"cpu_seconds"`
}

func (t timing) rate() float64 { return t.Requests / t.Seconds }

func main() {
	requests := flag.Int("requests", 20_000, "how many requests pf sends; the peer sends a quarter as many at each concurrency")
	serving := flag.Bool("serve", false, "be the server, until standard input ends")
	flag.Parse()
	log.SetFlags(0)
	if *serving {
		log.Fatal(serve())
	}
	if err := compare(*requests); err != nil {
		log.Fatal(err)
	}
}

func compare(requests int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	url, stopServer, err := startServer(ctx)
	if err != nil {
		return err
	}
	defer stopServer()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "client\tconcurrency\trequests/s\tCPU µs a request\tpf's lead")
	ours, err := timeOurs(ctx, url, requests)
	if err != nil {
		return err
	}
	show := func(name string, t timing) {
		fmt.Fprintf(table, "%s\t%d\t%.0f\t%.0f\t%.1f×\n", name, t.Concurrency, t.rate(), 1e6*t.CPUSeconds/t.Requests, ours.rate()/t.rate())
	}
	show("pf: replies checked and stored, budget kept", ours)
	if ours.rate() < leastRate {
		err = fmt.Errorf("pf is under %d requests/s", leastRate)
	}
	peer, failed := timePeer(ctx, url, requests/4)
	if failed != nil {
		return failed
	}
	show("openai on aiohttp: replies dropped", peer)
	if ours.rate() < leastRatio*peer.rate() {
		err = errors.Join(err, fmt.Errorf("pf is under %d× the peer", leastRatio))
	}
	return err
}

//go:embed openai_peer.py
var peerScript string

// timePeer returns the peer's best timing. It takes its request from the server, which has kept one of pf's.
func timePeer(ctx context.Context, url string, requests int) (best timing, err error) {
	_, err = process.JSON(process.Python(ctx, peerScript, url, fmt.Sprint(requests)), nil, &best)
	return best, err
}
