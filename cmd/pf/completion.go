package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pathfinder/internal/config"
	"pathfinder/internal/stage"
)

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the script that completes pf's commands in bash, zsh or fish",
		Long: "Prints a script that completes commands, flags, pipelines, their stages and their variables.\n" +
			"bash needs its bash-completion package, and zsh needs compinit.",
		Example: `  eval "$(pf completion bash)"   # in ~/.bashrc
  source <(pf completion zsh)    # in ~/.zshrc
  pf completion fish | source    # in ~/.config/fish/config.fish`,
		Args:              takes(1, "bash, zsh or fish"),
		ValidArgsFunction: byPosition(oneOf("bash", "zsh", "fish")),
		RunE: func(command *cobra.Command, args []string) error {
			switch root, out := command.Root(), command.OutOrStdout(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			}
			return usageError{fmt.Errorf("there is no completion for %q: choose bash, zsh or fish", args[0])}
		},
	}
}

var (
	anyFile  = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	folders  = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	hclFiles = cobra.FixedCompletions([]string{"hcl"}, cobra.ShellCompDirectiveFilterFileExt)
)

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// byPosition completes each argument in its own way, and offers nothing after the last.
func byPosition(each ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(each) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return each[len(args)](command, args, typed)
	}
}

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := command.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // the command has no such flag
	}
}

// outline is that of the pipeline on the command line, once it has been typed.
func outline(args []string) []config.Declaration {
	if len(args) == 0 {
		return nil
	}
	return config.Outline(args[0])
}

func stageAddresses(_ *cobra.Command, args []string, _ string) (addresses []string, _ cobra.ShellCompDirective) {
	for _, d := range outline(args) {
		if slices.ContainsFunc(kinds, func(k stage.Kind) bool { return k.Name == d.Type && k.Role != stage.Serves }) {
			addresses = append(addresses, d.Type+"."+d.Label)
		}
	}
	return addresses, cobra.ShellCompDirectiveNoFileComp
}

// variables completes name=, and then a path, which no shell would see after the =.
func variables(_ *cobra.Command, args []string, typed string) (words []string, directive cobra.ShellCompDirective) {
	directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	name, value, named := strings.Cut(typed, "=")
	if !named {
		for _, d := range outline(args) {
			if d.Type == "variable" {
				words = append(words, d.Label+"=")
			}
		}
		return words, directive
	}
	dir, start := filepath.Split(value)
	entries, _ := os.ReadDir(filepath.Clean(dir))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), start) || start == "" && entry.Name()[0] == '.' {
			continue
		}
		word := name + "=" + dir + entry.Name()
		if entry.IsDir() {
			word += "/"
		}
		words = append(words, word)
	}
	return words, directive
}
