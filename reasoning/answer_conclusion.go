package reasoning

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// link joins a subject to the option that it is said to be.
	link = regexp.MustCompile(`\b(?:is|are|was|be)\b(?: most likely| probably| therefore)?(?: to\b)?:?\s*|\b(?:has|with|by) (\([A-Z]\))`)
	// singlesOut marks a subject, or a predicate, that only one option can fill.
	singlesOut = regexp.MustCompile(`(?i)\b(?:most (?:likely|appropriate|probable|accurate|suitable|plausible|consistent)|best|correct|closest)\b`)
	concludes  = regexp.MustCompile(`(?i)^(?:therefore|thus|hence|so|in conclusion|in summary|conclusion|final answer|answer)\b`)
	// hedges keep a sentence from being taken for the answer.
	hedges = regexp.MustCompile(`(?i)\b(?:not|no|never|cannot|if|unless|whether|although|while|less|least|unlikely|incorrect|wrong|false|except|` +
		`other|another|second|next best|also|one of|rul\w+ out|exclud\w+|eliminat\w+|tempting)\b|n't\b`)
	doubts      = regexp.MustCompile(`(?i)\b(?:may|might|could|can|possib\w+)\b`)
	generalises = regexp.MustCompile(`(?i)\b(?:if|usually|typically|normally|generally)\b`)
	pairs       = regexp.MustCompile(`\band (?:\([A-Z]\)|[A-Z]\b)`)
	dismissal   = regexp.MustCompile(`(?i)\b(?:not|no|less|unlikely|incorrect|wrong|other|rare|rather than|rul\w+ out)\b|n't\b`)
	labelMark   = regexp.MustCompile(`\([A-Z]\)|\b[Oo]ption [A-Z]\b|\b[A-Z][):] `)
)

// readConclusion reads prose that never says "the answer is". An option must be
// what a sentence says something is, as in "The most likely diagnosis is (B) gout".
// To name it, or to discuss it, is not enough.
func (c choices) readConclusion(text string) (answer string) {
	sentences := splitSentences(text)
	for i, sentence := range sentences {
		if len(sentence) > 2*maxStated {
			continue
		}
		first, last := i == 0, i == len(sentences)-1
		hasLabel, conclusion := labelMark.MatchString(sentence), concludes.MatchString(sentence)
		if closing := last && strings.HasSuffix(sentence, "."); !first && !hasLabel && !closing {
			continue
		}
		label := c.readClaim(sentence, func(subject string) bool {
			return first || conclusion || singlesOut.MatchString(subject)
		})
		firm := hasLabel && singlesOut.MatchString(sentence)
		firstThought := first && !last && !firm
		switch {
		case label == "":
		case firstThought && (!strings.ContainsAny(text[len(text)-1:], ".!)") || c.turnsFrom(label, sentences[1:])):
		case answer == "" || answer == label:
			answer = label
		default:
			return several
		}
	}
	return answer
}

// readClaim reads "subject is OPTION", where decisive approves of the subject, or
// "OPTION is the most …".
func (c choices) readClaim(sentence string, decisive func(subject string) bool) string {
	if strings.HasSuffix(sentence, "?") {
		return ""
	}
	for _, at := range link.FindAllStringSubmatchIndex(sentence, -1) {
		if at[2] >= 0 {
			at[1] = at[2]
		}
		subject, rest := sentence[:at[0]], sentence[at[1]:]
		if hedges.MatchString(lastClause(subject)) || generalises.MatchString(subject) || doubts.MatchString(lastClause(subject)) && !singlesOut.MatchString(subject) {
			continue
		}
		if plural := strings.HasPrefix(sentence[at[0]:], "are"); plural && (strings.Contains(sentence[at[0]:at[1]], ":") || pairs.MatchString(rest)) {
			continue
		}
		if decisive(sentence[:at[1]]) {
			if label := c.readNamed(rest); label != "" {
				return label
			}
		}
		if claim := sentence[at[0]:]; strings.HasPrefix(claim, "is the ") && singlesOut.MatchString(claim[:min(len(claim), 24)]) {
			if label := c.readNamed(lastClause(subject)); label != "" && !hedges.MatchString(clauseEnd.Split(claim, 2)[0]) {
				return label
			}
		}
	}
	return ""
}

// readNamed is readOpening, but for a bare letter: "the missing vitamin is C" names no option.
func (c choices) readNamed(text string) string {
	text = strings.TrimSpace(text)
	if label, rest := c.cutLabel(firstLine(text)); label != "" && strings.HasPrefix(text, label) &&
		strings.IndexAny(text, ":)") != len(label) && c.withLeadingText(rest) != label && !c.offersAnother(rest, label) {
		return c.withLeadingText(firstLine(text))
	}
	return c.readOpening(text)
}

func lastClause(text string) string { return text[strings.LastIndex(text, ", ")+1:] }

// turnsFrom reports whether a later sentence names another option and does not
// dismiss it, so that the opening one may have been only a first thought.
func (c choices) turnsFrom(label string, sentences []string) bool {
	chosen := ""
	var others []string
	for _, option := range c {
		if folded := " " + Fold(option.Text) + " "; option.Label == label {
			chosen = folded
		} else {
			others = append(others, folded)
		}
	}
	return slices.ContainsFunc(sentences, func(sentence string) bool {
		folded := strings.ReplaceAll(" "+Fold(sentence)+" ", chosen, " ")
		turns := strings.HasPrefix(sentence, "However") || strings.HasPrefix(sentence, "But ") || concludes.MatchString(sentence)
		return slices.ContainsFunc(others, func(other string) bool { return strings.Contains(folded, other) }) && (turns || !dismissal.MatchString(sentence))
	})
}

// splitSentences keeps what a colon leads to, and "E. coli", in one piece.
func splitSentences(text string) (sentences []string) {
	start := 0
	end := func(at int) {
		if sentence := strings.Trim(text[start:at], bullets); sentence != "" {
			sentences = append(sentences, sentence)
		}
		start = at
	}
	for i := range len(text) {
		switch text[i] {
		case '\n':
			if !strings.HasSuffix(strings.TrimSpace(text[max(start, i-8):i]), ":") {
				end(i)
			}
		case '.', '?', '!':
			initial := i > 0 && 'A' <= text[i-1] && text[i-1] <= 'Z' && (i == 1 || text[i-2] == ' ' || text[i-2] == '\n')
			if !initial && i+1 < len(text) && text[i+1] == ' ' {
				end(i + 1)
			}
		}
	}
	end(len(text))
	return sentences
}
