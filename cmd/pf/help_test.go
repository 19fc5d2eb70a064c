package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var shellWord = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s()'"])+|\)`)

// pfCommands returns the arguments of each call of pf in a script.
func pfCommands(script string) (calls [][]string) {
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", " ")) {
		inCall := false
		for _, word := range shellWord.FindAllString(line, -1) {
			if word == "#" {
				break
			}
			switch {
			case slices.Contains([]string{"|", "&&", ">", ")"}, word):
				inCall = false
			case inCall:
				calls[len(calls)-1] = append(calls[len(calls)-1], strings.Trim(word, `'"`))
			case word == "pf" || word == "bin/pf":
				calls, inCall = append(calls, nil), true
			}
		}
	}
	return calls
}

// parse takes a command line as far as it goes without running.
func parse(args []string) (*cobra.Command, error) {
	command, rest, err := rootCommand().Find(args)
	if err != nil {
		return nil, err
	}
	command.InitDefaultHelpFlag()
	if err := command.ParseFlags(rest); err != nil || command.Flags().Changed("help") {
		return command, err
	}
	return command, command.ValidateArgs(command.Flags().Args())
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	root := rootCommand()
	for _, c := range append(root.Commands(), root) {
		shown := c.Hidden || c == root
		for _, args := range pfCommands(c.Example) {
			called, err := parse(args)
			if err != nil {
				t.Fatalf("%s: pf %s: %v", c.Name(), args, err)
			}
			shown = shown || called.Name() == c.Name()
		}
		if !shown {
			t.Errorf("%s has no example of itself", c.Name())
		}
	}
}
