package reasoning

import (
	"regexp"
	"strings"
)

// readUntagged reads a response with no tags, or what an answer tag holds. It
// reads only what the writer stands by, not what is supposed, quoted or taken back.
func (c choices) readUntagged(response string) string {
	if label := c.withLabel(strings.TrimSpace(response)); label != "" {
		return label
	}
	var standing strings.Builder
	withdrawn, resumed := -1, 0 // where in standing the last withdrawal starts and ends
	undecided, afterQuestion := false, false
	for sentence := range utterances(strings.Map(narrowLetter, strings.TrimSpace(response))) {
		sentence = respell(sentence)
		if taken := withdrawal.FindStringSubmatchIndex(sentence); taken != nil && !afterQuestion {
			withdrawn, resumed = standing.Len(), standing.Len()+max(taken[3], taken[5])
		}
		afterQuestion = strings.HasSuffix(strings.TrimSpace(sentence), "?")
		switch starts := statements(sentence); {
		case len(starts) == 0 && standing.Len() == 0 && c.onlyDiscusses(sentence):
			sentence = struck(sentence)
		case len(starts) == 0:
		case onlySupposes(sentence, starts[len(starts)-1]) || c.opensWithWord(sentence[starts[len(starts)-1]:]):
			sentence = struck(sentence)
		default:
			undecided = wavers.MatchString(sentence[starts[0]:])
		}
		standing.WriteString(sentence)
	}
	text := standing.String()
	switch {
	case undecided:
		return several
	case withdrawn > 0 && c.readProse(text[:withdrawn]) != "":
		rest := strings.TrimSpace(text[resumed:])
		if stated, last := readStatements(rest, c.readOpening); last > 0 || !IsShort(rest) {
			return stated
		}
		return c.readProse(rest)
	}
	if answer := c.readProse(text); answer != "" {
		return answer
	}
	return c.readLastLine(text)
}

var (
	// withdrawal opens a sentence that takes back what came before. One of its groups ends where the rest begins.
	withdrawal = regexp.MustCompile(`^(?i)((?:(?:hmm|oh|oops|wait|actually|sorry|no)[,.!… ]+)*` +
		`(?:(?:hmm|wait|actually|sorry)[,: ]+no[,.!;:]|scratch that\b|(?:however, )?on (?:reflection|re-?reading)\b|i take (?:that|it) back\b|i (?:was wrong|disagree)[,.!;:]|` +
		`that(?:'s| is) (?:wrong|incorrect|not right)[,.!;:]|that can(?:'t|not) be right\b|` +
		`[^.]{0,30}\bi withdraw\b|(?:let me|i) change my answer(?: to)?|不对，应该?[是为选])[,.!;: ]*(?:wait[,.!;: ]+)?(?:it's |it is )?)|^(no, )(?-i:[A-Z])\W*$`)

	// supposes precedes a statement that is not the writer's own.
	supposes = regexp.MustCompile(`(?i)(?:\b(?:i doubt|(?:not|\w+n't|cannot) (?:believe|say|true|mean|certain)|unlikely|(?:might|may|could) (?:think|say|assume)|` +
		`(?:some|many|others)(?: \w+)? (?:say|think)|do you \w+) (?:that )?(?:the )?(?:\w+ )?|\b(?:least likely|one possible|a possible) |` +
		`(?:\bin the form(?:at)?|\be\.g\.|\bfor example)[,:]? ["'“]?)(?:answer\b[^.]{0,12}|\\boxed)$|(?:如果|假如|假设|若)答案.$`)
	condition = regexp.MustCompile(`^(?i)\W*if (\w+)`)
	// wavers follows a statement that leaves the door open to a second option.
	wavers = regexp.MustCompile(`^\W*[A-Z]\b[)}*$]*(?: \(or \(?[A-Z]\)|; [A-Z]\W*$| \((?i:edit|correction):|,? (?:but|though|although) it (?:could|may|might) (?:also )?be \(?[A-Z]\b|` +
		`,? if\b.*\botherwise\b| (?:or|and) \W*\\boxed)`)

	// word is a letter that only looks like a label: the pronoun, the article, or a genus.
	word = regexp.MustCompile(`^(?:I(?:,| [-–—(])[^.]{0,30}\b(?:cannot|can't|am|do not|don't)\b|a [-–—(]|[A-Z]\. (?:albicans|anthracis|botulinum|` +
		`burgdorferi|cereus|coli|diff|difficile|diphtheriae|ducreyi|faecalis|fragilis|fumigatus|histolytica|influenzae|jejuni|lamblia|neoformans|` +
		`perfringens|pertussis|pylori|tetani|trachomatis)\b)`)
	// discussion opens a response with an option, but only to weigh it.
	discussion = regexp.MustCompile(`^(?i)\W*(?:(?:option|choice) [a-z](?:: [^.,]+)? (?:suggests|states|says|describes|refers|would|implies|mentions)\b|` +
		`[^,:]{4,}(?::|, however,| [-–—])\W+(?:this )?(?:is )?(?:unlikely|less likely|ruled out|incorrect|excluded)\b|[^.]* are (?:all|both) possib|` +
		`(?:one|another) (?:\w+ )?(?:differential|possibility|option|consideration)\b|the first option\b)|^不，不`)
)

// struck keeps a sentence's place, so that the next is not taken for the opening.
func struck(sentence string) string {
	return "…" + sentence[len(strings.TrimRight(sentence, ". \r\n")):]
}

func onlySupposes(sentence string, start int) bool {
	if subject := condition.FindStringSubmatch(sentence[:start]); subject != nil {
		switch strings.ToLower(subject[1]) {
		case "i", "we", "you", "forced", "so": // "If I must choose" does choose
		default:
			return true
		}
	}
	const lookBack = 96
	return supposes.MatchString(sentence[max(0, start-lookBack):start])
}

func (c choices) opensWithWord(text string) bool {
	text = strings.TrimLeft(text, " *")
	if !word.MatchString(text) {
		return false
	}
	line := firstLine(text)
	label, rest := c.cutLabel(line)
	return label != "" && c.withLeadingText(line) == "" && c.withLeadingText(strings.TrimLeft(rest, "-–—( ")) != label
}

func (c choices) onlyDiscusses(opening string) bool {
	return c.opensWithWord(opening) || discussion.MatchString(opening[:min(len(opening), maxStated)])
}

// readLastLine reads an option that closes a response on a line of its own. It must
// not be the end of a list, nor the first word of a line that was cut off.
func (c choices) readLastLine(text string) string {
	text = strings.TrimSpace(text)
	above, line := text[:max(0, strings.LastIndexByte(text, '\n'))], text[strings.LastIndexByte(text, '\n')+1:]
	label, rest := c.cutLabel(strings.Trim(line, "* "))
	closed := strings.ContainsAny(line[max(0, len(line)-1):], "*)") || rest == "" && label != "A" && label != "I"
	if label == "" || !closed || rest != "" && !c.hasText(label, rest) || !strings.HasSuffix(strings.TrimSpace(above), ".") || walk.MatchString(above) {
		return ""
	}
	return label
}

var walk = regexp.MustCompile(`(?m)^[\W\d]*[A-Z][.):]|\b(?:[Oo]ption|[Cc]hoice|[Aa]nswer)s?\b`)
