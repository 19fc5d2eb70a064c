package reasoning

import (
	"iter"
	"regexp"
	"strings"
)

// spellings turn the many ways to state an answer into those that the cues know.
// A search for the word, in lower case, spares the pattern most sentences.
var spellings = []struct {
	word    string
	pattern *regexp.Regexp
	plain   string
}{
	{"answer", regexp.MustCompile(`(?i)\b(answer)(?:'(:)|(?: here| choice| letter|, (?:therefore|then|thus),)( is\b))`), "$1$2$3"},
	{"answer", regexp.MustCompile(`(?i)\b(answer) ?(?:→|->|=>|: ?✅)`), "$1:"},
	{"answer", regexp.MustCompile(`\b((?i:answer) is)(?: likely| probably| definitely| thus| letter| not \(?[A-Z]\)?,? (?:but|it is|it's))+ `), "$1 "},
	{"answer", regexp.MustCompile(`\b((?i:answer)(?: is|:) )['‘_]([A-Z])['’_]`), "$1($2)"},
	{"answer", regexp.MustCompile(`\b((?i:answer)(?: is|:) [A-Z]) (given|due to|which|based on|and I [a-z])`), "$1, $2"},
	{"is the answer", regexp.MustCompile(`\b(is the) answer\.`), "$1 correct answer."},
	{"it's ", regexp.MustCompile(`^It's (\(?[A-Z]\)?\.?\s*)$`), "Answer: $1"},
	{"thought", regexp.MustCompile(`(?i)^.*\bI thought the answer (?:is|was) [^,]+, but `), ""},
	{"letter", regexp.MustCompile(`(?i)\b(correct) letter\b`), "$1 option"},
	{"i ", regexp.MustCompile(`^I(?: would| will|'d|'ll)? (?:pick|select|say|think it's|think it is) ((?:option )?\(?[A-Z]\)?[.!]?\s*)$`), "Answer: $1"},
	{":", regexp.MustCompile(`^(?:Option|Choice|Final): (\(?[A-Z]\)?\.?\s*)$`), "Answer: $1"},
	{`\mathbf`, regexp.MustCompile(`\\mathbf`), `\text`},
	{"_of_box|>", regexp.MustCompile(`<\|begin_of_box\|>(.*?)<\|end_of_box\|>`), `\boxed{$1}`},
	{"答", regexp.MustCompile(`^答[:：]|【答案】[:：]?`), "答案："},
	{"选", regexp.MustCompile(`(?:^|因此|所以|本题)，?应?该?选择? ?([A-Z]。?\s*)$`), "答案：$1"},
	{"答案", regexp.MustCompile(`答案[是为:：]+ ?(?:是的?|肯定的)([。，！.,]|\s*$)`), "答案：yes$1"},
	{"答案", regexp.MustCompile(`答案是否定的`), "答案：no"},
}

func respell(sentence string) string {
	lower := lowerASCII(sentence)
	for _, s := range spellings {
		if strings.Contains(lower, s.word) {
			sentence = s.pattern.ReplaceAllString(sentence, s.plain)
		}
	}
	return sentence
}

// narrowLetter makes a full-width capital a plain one.
func narrowLetter(r rune) rune {
	if 'Ａ' <= r && r <= 'Ｚ' {
		return r - 'Ａ' + 'A'
	}
	return r
}

// utterances cuts text into sentences and loses no byte. Unlike [splitSentences]
// it ends one at "the answer is A.", though not at an opening "A." or in "E. coli".
func utterances(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for end := 1; end <= len(text); end++ {
			if end == len(text) || endsUtterance(text[start:end], text[end]) {
				if !yield(text[start:end]) {
					return
				}
				start = end
			}
		}
	}
}

func endsUtterance(text string, next byte) bool {
	switch text[len(text)-1] {
	case '\n':
		return next != '\n' && next != '\r' && (len(text) > maxStated || strings.TrimSpace(text) != "")
	case ' ':
		if strings.HasSuffix(text, ". ") && !strings.HasSuffix(text, "... ") {
			return (next < 'a' || next > 'z') && !strings.HasSuffix(text, "e.g. ") && len(strings.TrimLeft(text, "*( \n")) > len("A. ")
		}
		return len(text) > 1 && strings.IndexByte(".!?", text[len(text)-2]) >= 0
	}
	return strings.HasSuffix(text, "。")
}
