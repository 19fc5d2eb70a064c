package reasoning

// TaggedSteps counts the steps of a response's branches. It is what tags can say
// of StepExploration, as [Scores.Branch] is of BranchExploration.
func (s *Scorer) TaggedSteps(response string) (n int) {
	for _, b := range s.branches(parseTrace(response).steps(response), nil) {
		n += len(b.steps)
	}
	return n
}

// TokenF1 is SQuAD's measure of the words that two answers share, over [Words].
func TokenF1(prediction, reference string) float64 {
	predicted, wanted := Words(prediction), Words(reference)
	unmatched, shared := map[string]int{}, 0
	for _, word := range wanted {
		unmatched[word]++
	}
	for _, word := range predicted {
		if unmatched[word] > 0 {
			unmatched[word]--
			shared++
		}
	}
	return 2 * float64(shared) / float64(max(len(predicted)+len(wanted), 1))
}
