package main

import (
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strings"
	"time"

	"pathfinder/bench/internal/process"
)

// timing is what one side measured, and what it did meanwhile.
type timing struct {
	Seconds   []float64 `json:"seconds"` // of each step
	PeakBytes int64     `json:"-"`       // if it had a process of its own

	Tokens    int     `json:"tokens"`    // in a step; pixel values, in preprocessing
	Sequences int     `json:"sequences"` // in a step
	Trained   int     `json:"trained"`   // parameters
	Updates   int     `json:"updates"`   // by the optimizer
	FirstLoss float64 `json:"first_loss"`
	Answer    string  `json:"-"` // pf's first token, or the peer's likeliest
	// Greedy is pf's samples. For the first tokens of each, a peer gives its own, and then any that nearly tie with it.
	Greedy    [][]int32   `json:"-"`
	Likeliest [][][]int32 `json:"likeliest"`

	Device   string   `json:"device"`
	Versions []string `json:"versions"`
	Through  string   `json:"-"` // what of pf was called
}

// median leaves out the first step, unless it is the only one.
func (t timing) median() float64 {
	s := slices.Sorted(slices.Values(t.Seconds[min(1, len(t.Seconds)-1):]))
	return (s[len(s)/2] + s[(len(s)-1)/2]) / 2
}

// lossTolerance is a share of a loss, or of 1 if that is more. After 2,000 tokens, bf16 moves transformers' by 0.006.
const lossTolerance = 0.01

// sameWork says how a peer's work differs from pf's. Random weights are each side's own, so their results may.
func sameWork(w work, mine, theirs timing) error {
	var differences []error
	differ := func(different bool, what string, mine, theirs any) {
		if different {
			differences = append(differences, fmt.Errorf("%s: %v, but %v in pf", what, theirs, mine))
		}
	}
	count := func(what string, mine, theirs int) { differ(mine != theirs, what, mine, theirs) }
	count("timed steps", len(mine.Seconds), len(theirs.Seconds))
	count("tokens a step", mine.Tokens, theirs.Tokens)
	count("sequences a step", mine.Sequences, theirs.Sequences)
	count("trained parameters", mine.Trained, theirs.Trained)
	count("optimizer steps", mine.Updates, theirs.Updates)
	differ(w.Kind == ask && !slices.Contains(strings.Fields(theirs.Answer), mine.Answer), "first token", mine.Answer, theirs.Answer)
	if w.Model != "" && w.Kind == sft {
		differ(!(math.Abs(theirs.FirstLoss-mine.FirstLoss) <= lossTolerance*max(mine.FirstLoss, 1)), "first loss", mine.FirstLoss, theirs.FirstLoss)
	}
	if w.Model != "" && w.Greedy {
		count("greedy samples", len(mine.Greedy), len(theirs.Likeliest))
		for i := range min(len(mine.Greedy), len(theirs.Likeliest)) {
			differ(!agree(mine.Greedy[i], theirs.Likeliest[i]), fmt.Sprint("greedy sample ", i), mine.Greedy[i][:len(theirs.Likeliest[i])], theirs.Likeliest[i])
		}
	}
	return errors.Join(differences...)
}

// agree reports whether two greedy samples are the same, or part at a near tie, after which nothing can be compared.
func agree(sample []int32, likeliest [][]int32) bool {
	for i, tokens := range likeliest {
		if sample[i] != tokens[0] {
			return slices.Contains(tokens, sample[i])
		}
	}
	return len(likeliest) > 0
}

// addStep records a step of pf's training from its metrics.
func (t *timing) addStep(j job, metric func(name string) float64) error {
	if norm := metric("grad_norm"); math.IsNaN(norm) || math.IsInf(norm, 0) {
		return fmt.Errorf("the gradient of step %d is not finite", t.Updates+1) // so its update was skipped
	}
	if t.Updates++; t.Updates == 1 {
		t.FirstLoss = metric("loss")
	}
	t.Seconds, t.Tokens = append(t.Seconds, metric("step_time")), int(metric("num_tokens"))/t.Updates
	t.Sequences = int(math.Round(metric("epoch")*float64(len(j.Rows)))) * max(j.Generations, 1) / t.Updates
	return nil
}

// timeAnswers times processes from their start to the first that they print.
func timeAnswers(j job, command func() *exec.Cmd) (t timing, _ error) {
	for range j.Runs {
		var answer stampedText
		c := command()
		c.Stdout = &answer
		_, usage, err := process.Run(c)
		if err != nil {
			return t, err
		}
		if t.Answer = strings.TrimSpace(answer.text); t.Answer == "" {
			return t, errors.New("it printed no token")
		}
		t.Seconds, t.PeakBytes = append(t.Seconds, answer.first.Sub(usage.Start).Seconds()), usage.PeakBytes
	}
	return t, nil
}

type stampedText struct {
	text  string
	first time.Time
}

func (s *stampedText) Write(p []byte) (int, error) {
	if s.text == "" {
		s.first = time.Now()
	}
	s.text += string(p)
	return len(p), nil
}
