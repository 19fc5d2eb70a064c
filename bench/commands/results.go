package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"pathfinder/bench/internal/process"
)

// toFile times a command that prints a line for each row, which must hold a text.
func (t *trial) toFile(what, name, want string, goal target, args ...string) error {
	file, err := os.Create(t.path(name))
	if err != nil {
		return err
	}
	defer file.Close()
	command := t.pf(args...)
	command.Stdout = file
	_, usage, err := process.Run(command)
	if err != nil {
		return err
	}
	t.add(line{what: what, rows: t.rows, Usage: usage, target: goal})
	return t.eachLine(name, func(line []byte) error {
		if !bytes.Contains(line, []byte(want)) {
			return fmt.Errorf("%s printed a line without %s: %.200s", what, want, line)
		}
		return nil
	})
}

// eachLine fails unless a file has a line for each row.
func (t *trial) eachLine(name string, visit func([]byte) error) error {
	file, err := os.Open(t.path(name))
	if err != nil {
		return err
	}
	defer file.Close()
	lines, count := bufio.NewScanner(file), 0
	for ; lines.Scan() && err == nil; count++ {
		err = visit(lines.Bytes())
	}
	if err = errors.Join(err, lines.Err()); err == nil && count != t.rows {
		return fmt.Errorf("%s has %d lines", name, count)
	}
	return err
}

// score gives each row, whole as show prints it, its own trace as the response. That earns every reward.
func (t *trial) score() error {
	if err := t.toFile("`show --json`", "shown.jsonl", `"trace":"For `, target{}, "show", traces, "--json"); err != nil {
		return err
	}
	err := t.create("responses.jsonl", func(out io.Writer) error {
		return t.eachLine("shown.jsonl", func(line []byte) error {
			before, after, _ := bytes.Cut(line, []byte(`"trace":`))
			_, err := fmt.Fprintf(out, "%s\"response\":%s\n", before, after)
			return err
		})
	})
	if err := errors.Join(err, os.Remove(t.path("shown.jsonl"))); err != nil {
		return err
	}
	var goal target
	if t.rows >= large {
		goal.rate = 20_000
	}
	return t.toFile("`score`, 7 kB a line", "scores.jsonl", `"reward":2}`, goal, "score", "responses.jsonl")
}

// share times a push to a folder, beside datasets writing the same rows. Ours also verifies
// what it reads, hashes and syncs what it writes, and makes the card.
func (t *trial) share() error {
	_, push, err := process.Run(t.pf("push", traces, "pushed"))
	if err != nil {
		return err
	}
	theirs, err := t.peer("push", traces, "pushed/data")
	if err != nil {
		return err
	}
	t.add(line{what: "`push` to a folder", rows: t.rows, Usage: push, peer: "datasets", peerSeconds: theirs[0]})
	_, pull, err := process.Run(t.pf("pull", "pushed", "pulled"))
	if err != nil {
		return err
	}
	t.add(line{what: "`pull`", rows: t.rows, Usage: pull})
	return t.toFile("`export`", "exported.jsonl", `"role":"assistant"`, target{}, "export", "pulled", "-")
}
