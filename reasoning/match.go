package reasoning

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Words splits text into words with case, Unicode form, punctuation, a leading
// article and plain plurals folded. Each Chinese character is a word, and so
// is each mathematical sign: "< 5" is not "> 5".
func Words(text string) []string {
	text = normalize(text)
	words := make([]string, 0, len(text)/5+1)
	start := -1
	end := func(at int) {
		if start >= 0 {
			words = append(words, singular(text[start:at]))
			start = -1
		}
	}
	for i, r := range text {
		switch {
		case 'a' <= r && r <= 'z' && start >= 0:
		case standsAlone(r):
			end(i)
			words = append(words, text[i:i+utf8.RuneLen(r)])
		case unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || partOfNumber(text, i, start):
			if start < 0 {
				start = i
			}
		default:
			end(i)
		}
	}
	end(len(text))
	if len(words) > 1 && (words[0] == "a" || words[0] == "an" || words[0] == "the") {
		return words[1:]
	}
	return words
}

// Fold returns the form in which two texts are compared for equality.
func Fold(text string) string { return strings.Join(Words(text), " ") }

var apostrophes = strings.NewReplacer("'", "", "’", "")

// normalize folds case and Unicode form, and drops apostrophes. Most text has only case to fold.
func normalize(text string) string {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf || text[i] == '\'' {
			return apostrophes.Replace(strings.ToLower(norm.NFKC.String(text)))
		}
	}
	return strings.ToLower(text)
}

func standsAlone(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '<' || r == '>' || r == '=' || r == '+'
	}
	return unicode.In(r, unicode.Han, unicode.Sm)
}

// partOfNumber reports whether text[i] is a decimal point or a minus sign.
// start is where the current word began, or -1 between words.
func partOfNumber(text string, i, start int) bool {
	if i+1 == len(text) || !isDigit(text[i+1]) {
		return false
	}
	return text[i] == '.' && start >= 0 && isDigit(text[i-1]) || text[i] == '-' && (i == 0 || text[i-1] == ' ')
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// singular gives a word and its plain plural one form, which need not be a word.
func singular(word string) string {
	if len(word) <= 3 {
		return word
	}
	if n := len(word); word[n-1] == 's' && !strings.ContainsRune("sui", rune(word[n-2])) {
		word = word[:n-1]
	}
	stem, ok := strings.CutSuffix(word, "e")
	switch {
	case !ok:
		return word
	case strings.HasSuffix(stem, "i"): // arteries
		return stem[:len(stem)-1] + "y"
	case strings.ContainsRune("sxzh", rune(stem[len(stem)-1])): // masses, reflexes, rashes
		return stem
	}
	return word
}

// IsNegation reports whether a word from Words denies what it stands beside.
func IsNegation(word string) bool {
	switch word {
	case "no", "not", "non", "none", "never", "neither", "nor", "without", "cannot",
		"absent", "absence", "negative", "lack", "lacking", "deny", "denied",
		"isnt", "arent", "wasnt", "werent", "doesnt", "dont", "didnt", "hasnt", "havent", "cant",
		"无", "不", "没", "未", "非", "否":
		return true
	}
	return false
}

// wordSet is the distinct words of a text, sorted.
type wordSet []string

func newWordSet(text string) wordSet {
	words := Words(text)
	slices.Sort(words)
	return slices.Compact(words)
}

// minOverlap is the share of the longer text that the shorter must make up.
const minOverlap = 0.6

// closeness is 0 where the texts do not match, and 1 where they have the same words.
func closeness(a, b wordSet) float64 {
	if len(a) > len(b) {
		a, b = b, a
	}
	share := float64(len(a)) / float64(len(b))
	if len(a) == 0 || share < minOverlap {
		return 0
	}
	for _, word := range b {
		switch {
		case len(a) > 0 && a[0] == word:
			a = a[1:]
		case len(a) > 0 && a[0] < word, IsNegation(word):
			return 0
		}
	}
	if len(a) > 0 {
		return 0
	}
	return share
}

// closest returns the index of the best match for text, or -1 for none or a tie.
func closest(text string, among []wordSet) int {
	words := newWordSet(text)
	winner, best := -1, 0.0
	for i, other := range among {
		switch c := closeness(words, other); {
		case c > best:
			winner, best = i, c
		case c == best:
			winner = -1
		}
	}
	return winner
}
