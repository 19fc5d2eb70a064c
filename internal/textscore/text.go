// Package textscore compares generated text with a reference by the words that
// they share. On the same strings its scores are pycocoevalcap's.
package textscore

import "strings"

// Tokenize puts prose in the form in which reports are usually scored: in lower
// case, with the marks that end a clause as words of their own. Text that has
// that form is left exactly as it is, so that it scores as it does elsewhere.
func Tokenize(text string) string {
	words := strings.Fields(strings.ToLower(text))
	changed := text != strings.ToLower(text)
	for i, word := range words {
		if last := len(word) - 1; last > 0 && strings.IndexByte(".,;:!?", word[last]) >= 0 {
			words[i], changed = word[:last]+" "+word[last:], true
		}
	}
	if !changed {
		return text
	}
	return strings.Join(words, " ")
}

// numbering gives each distinct key the next number from 0.
type numbering[Key comparable] map[Key]int32

func (n numbering[Key]) of(key Key) int32 {
	number, seen := n[key]
	if !seen {
		number = int32(len(n))
		n[key] = number
	}
	return number
}
