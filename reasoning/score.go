package reasoning

import "slices"

// Weights say how much each score adds to the reward. Stages take them as a setting.
type Weights struct {
	Step     float64 `pf:"step" min:"0" doc:"The weight of steps that follow the graph."`
	Branch   float64 `pf:"branch" min:"0" doc:"The weight of giving each option a branch."`
	Accuracy float64 `pf:"accuracy" min:"0" doc:"The weight of a right answer."`
	Depth    float64 `pf:"depth" min:"0" doc:"The weight of naming the whole of each option's path. It is not in the paper."`
}

// DefaultWeights are the paper's. Depth is not in the paper.
var DefaultWeights = Weights{Step: 0.5, Branch: 0.5, Accuracy: 1}

// Scores is what a response earns. All but Reward lie in [0, 1].
type Scores struct {
	Prediction string   `json:"prediction"` // a label or text; empty if not Readable
	Readable   bool     `json:"readable"`
	Accuracy   float64  `json:"accuracy"`
	Step       *float64 `json:"step"` // nil with no graph
	Branch     float64  `json:"branch"`
	Depth      *float64 `json:"depth"` // nil with no graph
	Reward     float64  `json:"reward"`
}

// SetAccuracy replaces the accuracy, in the reward too, with one that a model has judged.
func (s *Scores) SetAccuracy(accuracy float64, w Weights) {
	s.Reward += w.Accuracy * (accuracy - s.Accuracy)
	s.Accuracy = accuracy
}

// Score rewards one response, in time linear in its length. A graph that is
// nil or has no paths is no graph.
func Score(item Item, graph *Graph, response string, w Weights) Scores {
	return NewScorer(item, graph).Score(response, w)
}

// Scorer scores many responses to one item. It is safe for concurrent use.
type Scorer struct {
	item        Item
	rightTexts  []string // folded; for an item without options
	options     []Option // the item's, or the graph's candidates
	optionWords []wordSet
	graph       *graphIndex // nil with no graph
}

// NewScorer prepares what all responses to an item share.
func NewScorer(item Item, graph *Graph) *Scorer {
	s := &Scorer{item: item, options: item.Options}
	if item.Kind == "" && len(item.Options) == 0 {
		s.item.Kind = Open
	}
	if graph != nil && len(graph.Paths) > 0 {
		if !s.isChoice() {
			s.options = graph.candidates()
		}
		s.graph = indexGraph(graph, s.options)
	}
	if !s.isChoice() {
		s.rightTexts = []string{Fold(item.Answer), Fold(ShortAnswer(s.item, graph))}
	}
	for _, option := range s.options {
		s.optionWords = append(s.optionWords, newWordSet(option.Text))
	}
	return s
}

func (s *Scorer) isChoice() bool { return s.item.Kind != Open && s.item.Kind != Report }

// Score rewards one response.
func (s *Scorer) Score(response string, w Weights) Scores { return s.score(response, w, nil) }

// score tells why, if it is not nil, what it finds on the way.
func (s *Scorer) score(response string, w Weights, why *findings) Scores {
	t := parseTrace(response)
	steps := t.steps(response)
	why.begin(steps)
	branches := s.branches(steps, why)

	scores := Scores{Prediction: readAnswer(s.item.Kind, s.item.Options, response, t)}
	scores.Readable = scores.Prediction != ""
	if scores.Readable && s.isRight(scores.Prediction) {
		scores.Accuracy = 1
	}
	options := float64(max(len(s.options), 1))
	scores.Branch = float64(len(branches)) / options
	scores.Reward = w.Accuracy*scores.Accuracy + w.Branch*scores.Branch
	if s.graph == nil {
		return scores
	}

	var step, depth float64
	paid := !s.isChoice() || s.supportsOnly(scores.Prediction, steps)
	if paid || why != nil {
		for _, b := range branches {
			passing, covered := s.graph.check(b, why)
			step += float64(passing)
			depth += covered
		}
		step /= max(float64(len(steps)), options)
		depth /= options
	}
	if !paid {
		step, depth = 0, 0
		why.withhold()
	}
	scores.Step, scores.Depth = &step, &depth
	scores.Reward += w.Step*step + w.Depth*depth
	return scores
}

func (s *Scorer) isRight(prediction string) bool {
	if s.isChoice() {
		return prediction == choices(s.options).withLabel(s.item.Answer)
	}
	return slices.Contains(s.rightTexts, Fold(prediction))
}

// branch is a run of steps that ends in a verdict on an option.
type branch struct {
	steps  []step
	first  int // the position of its first step in the trace
	option int
}

// branches returns those that count: each holds a mention and gives the first
// verdict on its option.
func (s *Scorer) branches(steps []step, why *findings) []branch {
	var counted []branch
	judged := make([]bool, len(s.options))
	start, mentioned := 0, false
	for i, st := range steps {
		mentioned = mentioned || len(st.mentions) > 0
		if st.verdict == nil {
			continue
		}
		switch option := s.optionNamed(st.verdict.text); {
		case option < 0:
			why.failAll(start, i+1, noSuchOption)
		case judged[option]:
			why.failAll(start, i+1, judgedBefore)
		case !mentioned:
			judged[option] = true
			why.failAll(start, i+1, bareVerdict)
		default:
			judged[option] = true
			counted = append(counted, branch{steps[start : i+1], start, option})
		}
		start, mentioned = i+1, false
	}
	why.failAll(start, len(steps), noVerdict)
	return counted
}

// optionNamed returns the index of the option that a verdict names, or -1.
func (s *Scorer) optionNamed(verdict string) int {
	// The policy is not shown candidates, so their labels mean nothing.
	if words := Words(verdict); s.isChoice() && len(words) > 1 && words[0] == "option" {
		if label := choices(s.options).withLabel(words[1]); label != "" {
			return slices.IndexFunc(s.options, func(o Option) bool { return o.Label == label })
		}
	}
	return closest(verdict, s.optionWords)
}

// supportsOnly reports whether the steps support the predicted option and no
// other. Without this check, refuting everything would beat an honest guess.
func (s *Scorer) supportsOnly(prediction string, steps []step) bool {
	supported := false
	for _, st := range steps {
		if st.verdict == nil || st.verdict.verdict != Support {
			continue
		}
		if option := s.optionNamed(st.verdict.text); option >= 0 {
			if s.options[option].Label != prediction {
				return false
			}
			supported = true
		}
	}
	return supported
}
