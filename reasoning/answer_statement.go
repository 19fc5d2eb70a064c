package reasoning

import (
	"regexp"
	"slices"
	"strings"
)

// cue is a way to say that the answer follows, or has just gone. A search for its
// word, in lower case, spares the patterns nearly all of a long response.
type cue struct {
	word          string
	before, after *regexp.Regexp // before may be nil; if it has groups, the answer starts at the one that matches
}

const (
	copula   = `^[*_"' ]*(?:(?:to (?:this|the) question )?(?:is|would be|must be|should be)\b(?: (?:most likely|therefore|clearly)\b)?[*_ ]*:?|[:：=]|[-–—] )`
	correct  = `\b(?:correct|best|right|final|closest)`
	optionIs = `(?:((?:option )?\([a-z]\)[^.()\n]{0,40}|option [a-z])|(?:^|\n|[.,] |so |thus |therefore )\**([a-z]))\** is `
)

var (
	isCorrect = regexp.MustCompile(correct + ` $`)
	follows   = regexp.MustCompile(copula)
	anything  = regexp.MustCompile(`^`)

	cues = []cue{
		{"answer", nil, follows},
		{"answer", regexp.MustCompile(`(?:^|\n)[#* ]*(?:final )?$`), regexp.MustCompile(`^[* \r]*\n`)},
		{"ans", regexp.MustCompile(`(?:^|\s)$`), regexp.MustCompile(`^[.:]+`)},
		{"option", isCorrect, follows},
		{"choice", isCorrect, follows},
		{"statement", isCorrect, follows},
		{"choose", regexp.MustCompile(`\bi(?: would| will|'d|'ll)? $`), anything},
		{"go with", regexp.MustCompile(`\bi(?: would| will|'d|'ll)? $`), anything},
		{"the correct ", regexp.MustCompile(optionIs + `$`), regexp.MustCompile(`^(?:answer|option|choice)`)},
		{"the best ", regexp.MustCompile(optionIs + `$`), regexp.MustCompile(`^(?:answer|option|choice)`)},
		{`\boxed`, nil, anything},
		{"答案", nil, regexp.MustCompile(`^[* ]*(?:应该|应)?[是为选:：]+`)},
		{"正确选项", nil, regexp.MustCompile(`^[是为:：]+`)},
		{"故选", nil, anything},
	}

	supposing  = regexp.MustCompile(`\b(?:(?:if|whether|unless|suppose|assume|assuming|not think|not sure|n't think) (?:that )?(?:the )?(?:\w+ )?|(?:incorrect|wrong|another|tempting) )$`)
	retraction = regexp.MustCompile(`(?i)\b(?:wait|actually|correction|instead|final|second thought|reconsider\w*|mistake)\b|更正|最终|不对`)
	// amendment takes an answer back without stating another in full. If its group is there, another follows.
	amendment = regexp.MustCompile(`(?i)^[^\n]{0,200}?\s*\b(?:wait|actually|correction|sorry|on second thought)\b[,.:!— -]*(?:no[,.!] )?` +
		`(?:(it's|it is|it should be|it must be|make that|I mean|I meant) |(?:that|this)(?:'s| is) (?:wrong|incorrect|not right))`)
	decoration = strings.NewReplacer("*", "", "$", "", "`", "", `"`, "", "“", "", "”", "", `\textbf`, "", `\text`, "", `\mathrm`, "", `\boxed`, "",
		`\(`, "", `\)`, "", `\[`, "", `\]`, "", "{", " ", "}", ". ", "（", "(", "）", ")", "。", ". ", "，", ", ", "、", ", ", "：", ": ", "！", "! ")
)

const (
	maxStated     = 400 // bounds how far a statement is read, which keeps reading linear
	maxStatements = 256 // a response with more is looping, and only its last ones are read
)

// statements lists where each stated answer starts, in order.
func statements(response string) (starts []int) {
	const lookBack = 64
	lower := lowerASCII(response)
	for _, c := range cues {
		for end := 0; ; {
			i := strings.Index(lower[end:], c.word)
			if i < 0 {
				break
			}
			at, from := end+i, max(0, end+i-lookBack)
			end = at + len(c.word)
			after := c.after.FindStringIndex(lower[end:min(len(lower), end+lookBack)])
			if after == nil {
				continue
			}
			start := end + after[1]
			if c.before != nil {
				before := c.before.FindStringSubmatchIndex(lower[from:at])
				if before == nil {
					continue
				}
				if len(before) > 2 {
					at = from + max(before[2], before[4])
					start = at
				}
			}
			if !supposing.MatchString(lower[from:at]) {
				starts = append(starts, start)
			}
		}
	}
	slices.Sort(starts)
	return starts
}

// lowerASCII keeps every byte in its place.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] = b - 'A' + 'a'
		}
	}
	return string(lower)
}

// readStatements reads each "the answer is …", and says where the last one starts,
// counting from 1. One that differs from the one before replaces it only after a
// retraction; otherwise the response gives several answers.
func readStatements(response string, read func(string) string) (answer string, last int) {
	readAt := func(at int) string { return read(decoration.Replace(response[at:min(len(response), at+maxStated)])) }
	hedged := false
	starts := statements(response)
	for _, at := range starts[max(0, len(starts)-maxStatements):] {
		stated := readAt(at)
		switch {
		case stated == "":
			continue
		case last == 0 || hedged || retraction.MatchString(response[min(last-1, at):at]):
			answer = stated
		case Fold(stated) != Fold(answer):
			answer = several
		}
		last, hedged = at+1, stated == several
	}
	if last == 0 {
		return "", 0
	}
	if m := amendment.FindStringSubmatchIndex(response[last-1 : min(len(response), last+maxStated)]); m != nil {
		if m[2] < 0 {
			return several, last
		}
		if amended := readAt(last - 1 + m[1]); amended != "" {
			answer = amended
		}
	}
	return answer, last
}
