// Command pf runs PathFinder's pipelines.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"pathfinder/internal/crash"
	"pathfinder/internal/dataset"
)

// standardInput stands in for a file's name.
const standardInput = "-"

func main() { os.Exit(execute()) }

func execute() int {
	root := rootCommand()
	command, started := root, false // until then, an error is cobra's, about the command line
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	crash.Fatal = func(bug error) { os.Exit(explain(os.Stderr, root, bug)) }
	err := crash.Catch(func() (err error) {
		command, err = root.ExecuteC()
		return err
	})
	if err == nil {
		return 0
	}
	if !started {
		if wantsJSON(command, os.Args[1:]) {
			_ = dataset.JSONEncoder(os.Stdout).Encode(reportObject(nil, err)) // the error is printed below too
		}
		err = usageError{withLikelyIntent(err, command, os.Args[1:])}
	}
	return explain(os.Stderr, command, err)
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:  "pf",
		Long: "PathFinder teaches a model to reason through every option of a medical question.\nIt is for research, not for care.",
		Example: `  pf init                     # write a pipeline and sample questions
  pf run pipelines/full.hcl   # make traces, train a small model and score it`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("pf {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	help := helpCommand()
	root.SetHelpCommand(help)
	group("Pipelines", initCommand(), runCommand(), planCommand(), validateCommand(), fmtCommand(), graphCommand())
	group("Results", showCommand(), askCommand(), scoreCommand(), reportCommand(), reviewCommand())
	group("Sharing", pushCommand(), pullCommand(), exportCommand())
	group("Upkeep", gcCommand(), completionCommand(), versionCommand(), help, taskCommand())
	return root
}

// helpCommand, unlike cobra's own, fails on a command that does not exist.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Describe a command, with examples",
		Example: "  pf help run",
		Args:    takes(0, "a command"),
		ValidArgsFunction: byPosition(func(command *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			for _, c := range command.Root().Commands() {
				if c.IsAvailableCommand() {
					names = append(names, cobra.CompletionWithDesc(c.Name(), c.Short))
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		}),
		RunE: func(command *cobra.Command, args []string) error {
			topic, _, err := command.Root().Find(args)
			if err != nil {
				return usageError{err}
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}
