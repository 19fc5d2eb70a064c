package main

import (
	"errors"
	"fmt"
	"io"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"pathfinder/internal/policy"
	"pathfinder/internal/stage"
	"pathfinder/internal/terminal"
	"pathfinder/reasoning"
)

const researchOnly = "For research, not for care: what a model writes may be wrong, and is not medical advice."

var devices, precisions = []string{"auto", "cpu", "cuda"}, []string{"auto", "bf16", "fp32"}

// askFlags are predict's settings, and the parts of one item.
type askFlags struct {
	policy   policy.Policy
	sampling policy.Sampling

	model           string
	options, images []string
	report          bool
}

func askCommand() *cobra.Command {
	f := askFlags{policy: policy.New(), sampling: policy.NewSampling()}
	command := &cobra.Command{
		Use:   "ask QUESTION",
		Short: "Ask a model one question, and watch its trace",
		Long:  "Asks as predict does, and prints the trace as it is written. A QUESTION of - is read from standard input.",
		Example: `  pf ask --model out/grpo.policy -o 'Vitamin C' -o 'Vitamin D' 'Which vitamin does scurvy lack?'
  pf ask --model HuggingFaceTB/SmolVLM-256M-Instruct --image chest.png 'Where is the opacity?'`,
		Args:              takes(1, "the question in quotes"),
		ValidArgsFunction: byPosition(),
		SuggestFor:        []string{"chat", "predict"},
		RunE:              func(command *cobra.Command, args []string) error { return f.ask(command, args[0]) },
	}
	flags := command.Flags()
	flags.StringVarP(&f.model, "model", "m", "", "a Hub id, or a `folder` such as out/grpo.policy")
	flags.StringArrayVarP(&f.options, "option", "o", nil, "the `text` of the next option, from A; with none, the question is open")
	flags.StringArrayVarP(&f.images, "image", "i", nil, "an image `file` to show; may be repeated")
	flags.BoolVar(&f.report, "report", false, "ask for a radiology report")
	flags.Float64Var(&f.sampling.Temperature, "temperature", f.sampling.Temperature, "divides the logits; 0 always takes the likeliest token")
	flags.IntVar(&f.sampling.MaxTokens, "max-tokens", f.sampling.MaxTokens, "the most tokens in the response")
	flags.IntVar(&f.policy.Seed, "seed", f.policy.Seed, "decides which response is drawn")
	flags.StringVar(&f.policy.Device, "device", f.policy.Device, "the `device`: auto, cpu or cuda")
	flags.StringVar(&f.policy.Precision, "precision", f.policy.Precision, "the `type` of weights and activations: auto, bf16 or fp32")
	completeFlag(command, "model", folders)
	completeFlag(command, "device", oneOf(devices...))
	completeFlag(command, "precision", oneOf(precisions...))
	return command
}

func (f *askFlags) ask(command *cobra.Command, question string) error {
	if question == standardInput {
		text, err := io.ReadAll(io.LimitReader(command.InOrStdin(), 1<<24)) // far past any model's context
		if err != nil {
			return err
		}
		question = string(text)
	}
	item := f.item(strings.TrimSpace(question))
	if err := f.check(item); err != nil {
		return usageError{err}
	}
	for _, image := range f.images {
		if err := checkFile(image, "an image"); err != nil {
			return err
		}
	}
	f.policy.Model = stage.NamedModel(f.model, f.model)
	signal.Ignore(syscall.SIGPIPE) // no signal may end the process before its copies of the images are gone
	ctx, stop := signal.NotifyContext(command.Context(), stopSignals...)
	defer stop()
	logf := logTo(command)
	logf(researchOnly)
	trace := terminal.NewTrace(command.OutOrStdout())
	stopped, err := f.policy.Ask(ctx, f.sampling, item, trace, logf)
	if errors.Is(err, policy.ErrTextOnly) {
		return fmt.Errorf("%w: leave out --image, or use Qwen2.5-VL or SmolVLM", policy.ErrTextOnly)
	}
	if closed := trace.Close(); err == nil {
		err = closed
	}
	if err == nil && !stopped {
		logf("The response was cut off by --max-tokens, or by the model's context.")
	}
	return withNearbyResults(err, f.model)
}

func (f *askFlags) item(question string) reasoning.Item {
	item := reasoning.Item{Kind: reasoning.Open, Question: question, Images: f.images}
	for i, text := range f.options {
		item.Kind, item.Options = reasoning.Choice, append(item.Options, reasoning.Option{Label: string(rune('A' + i)), Text: strings.TrimSpace(text)})
	}
	if f.report {
		item.Kind = reasoning.Report
	}
	return item
}

func (f *askFlags) check(item reasoning.Item) error {
	switch t, options := f.sampling.Temperature, len(item.Options); {
	case f.model == "":
		return errors.New("--model must name a Hub id or a folder, such as out/grpo.policy")
	case item.Question == "":
		return errors.New("the question is empty")
	case options == 1 || options > 26:
		return fmt.Errorf("a question has no --option, or 2 to 26, not %d", options)
	case options > 0 && f.report:
		return errors.New("a --report has no --option")
	case t != 0 && !(t >= policy.LeastTemperature && t <= 100):
		return fmt.Errorf("--temperature must be 0, or from %v to 100", policy.LeastTemperature)
	case f.sampling.MaxTokens < 1:
		return errors.New("--max-tokens must be at least 1")
	case !slices.Contains(devices, f.policy.Device):
		return errors.New("--device must be auto, cpu or cuda")
	case !slices.Contains(precisions, f.policy.Precision):
		return errors.New("--precision must be auto, bf16 or fp32")
	}
	return nil
}
