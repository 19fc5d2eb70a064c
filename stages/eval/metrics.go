package eval

import (
	"slices"

	"pathfinder/internal/scorecard"
)

// metric is a figure that is averaged and compared.
type metric struct {
	scorecard.Metric
	binary    bool // a row is right or wrong, unless it is a report
	exploring bool // it is also split by right and wrong answers
}

func share(name, meaning string) scorecard.Metric {
	return scorecard.Metric{Name: name, Meaning: meaning, Percent: true}
}

func score(name, meaning string) scorecard.Metric {
	return scorecard.Metric{Name: name, Meaning: meaning}
}

// The positions in builtIn that the code relies on.
const (
	accuracyAt = 0
	rewardAt   = 4
	ciderAt    = 11
)

var builtIn = []metric{
	accuracyAt: {Metric: share("accuracy", "The share of right answers; an unreadable one is wrong. A report counts for its BERTScore F1."), binary: true},
	{Metric: score("step", "The share of steps that the graph bears out.")},
	{Metric: score("branch", "The share of options that have a tagged branch."), exploring: true},
	{Metric: score("depth", "The share of each option's path that its branch names.")},
	rewardAt: {Metric: score("reward", "The weighted sum of accuracy, step, branch and depth.")},
	{Metric: score("tagged_steps", "The steps in tagged branches."), exploring: true},
	{Metric: score("step_exploration", "StepExploration: the steps spent on all options, as the judge counts them."), exploring: true},
	{Metric: share("branch_exploration", "BranchExploration: the share of options on which the judge counts a step."), exploring: true},
	{Metric: share("exact_match", "The share of open answers that equal the reference, with case, punctuation and plurals folded."), binary: true},
	{Metric: score("token_f1", "F1 over the folded words of an open answer and the reference.")},
	{Metric: score("rouge_l", "ROUGE-L of a report, as pycocoevalcap defines it.")},
	ciderAt: {Metric: score("cider_d", "CIDEr-D of a report, as pycocoevalcap defines it, with word frequencies from its benchmark's references.")},
}

func (s *Stage) metrics() []metric {
	all := slices.Clone(builtIn)
	for _, name := range s.Average {
		all = append(all, metric{Metric: score(name, "The mean of the input's "+name+".")})
	}
	return all
}
