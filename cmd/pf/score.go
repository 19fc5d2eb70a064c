package main

import (
	"errors"
	"math"
	"os"

	"github.com/spf13/cobra"

	"pathfinder/reasoning"
	"pathfinder/stages/eval"
)

func scoreCommand() *cobra.Command {
	w := reasoning.DefaultWeights
	var explain bool
	command := &cobra.Command{
		Use:   "score [FILE]",
		Short: "Score responses, from JSON Lines to JSON Lines",
		Long: "Reads lines that hold an item, optionally its graph, and a response, from FILE or\n" +
			"standard input. Answers each at once with its id, prediction and scores.",
		Example: `  pf show out/predict.answers.grpo --json | pf score --explain
  echo '{"answer": "Scurvy", "response": "<answer>scurvy</answer>"}' | pf score`,
		Args:              takes(0, "a file of JSON Lines"),
		ValidArgsFunction: byPosition(anyFile),
		RunE: func(command *cobra.Command, args []string) error {
			for _, weight := range []float64{w.Step, w.Branch, w.Accuracy, w.Depth} {
				if !(weight >= 0) || math.IsInf(weight, 0) {
					return usageError{errors.New("a weight must be a number of at least 0")}
				}
			}
			in := command.InOrStdin()
			if len(args) == 1 && args[0] != standardInput {
				if err := checkFile(args[0], "JSON Lines, or pipe them from pf show --json"); err != nil {
					return err
				}
				file, err := os.Open(args[0])
				if err != nil {
					return err
				}
				defer file.Close()
				in = file
			}
			return eval.ScoreLines(in, command.OutOrStdout(), w, explain)
		},
	}
	flags := command.Flags()
	flags.Float64Var(&w.Step, "step", w.Step, "the `weight` of the step score in the reward")
	flags.Float64Var(&w.Branch, "branch", w.Branch, "the `weight` of the branch score")
	flags.Float64Var(&w.Accuracy, "accuracy", w.Accuracy, "the `weight` of accuracy")
	flags.Float64Var(&w.Depth, "depth", w.Depth, "the `weight` of the depth score")
	flags.BoolVar(&explain, "explain", false, "add each step: its text, its nodes, and why it passed or failed")
	return command
}
