package overlap

import (
	"slices"
	"strings"
	"sync"

	"pathfinder/reasoning"
)

// fillers come and go as a question is reworded.
const fillers = `of a an the is are was were be been being am do does did has have had having it its this that these those
there here in on at to for from by with as into and or also which what who whom whose following one most likely probably
can could would will should may might you we he she his her him they their them please choose select among given
see seen show shown shows showing present presents appear appears visible image picture photo figure
的 了 吗 是 这 张 图 片 中 像`

// Each line holds words that turn a question into another, and mean the same.
const (
	sideWords = `left 左
right 右`
	turningWords = `except false incorrect untrue wrong unlikely
least
bilateral
upper superior above 上
lower inferior below 下
anterior front 前
posterior 后
medial
lateral
proximal
distal
increase increased increasing elevated raised high higher highest
decrease decreased decreasing reduced low lowest
large larger largest biggest maximum 大
small smaller smallest minimum 小
male man boy
female woman girl
acute
chronic
benign
malignant
normal
abnormal
positive
before
after
ii
iii
iv
vi
vii
viii
ix
xi
xii
2 two
3 three
4 four
5 five
6 six
7 seven
8 eight
9 nine
10 ten
<
>`
)

type role int

const (
	plain role = iota
	filler
	side
	turning
)

type meaning struct {
	word string // the first of those that mean the same
	role role
}

var lexicon = sync.OnceValue(func() map[string]meaning {
	known := map[string]meaning{}
	for role, lines := range map[role]string{filler: fillers, side: sideWords, turning: turningWords} {
		for line := range strings.Lines(lines) {
			words := reasoning.Words(line)
			for _, word := range words {
				known[word] = meaning{words[0], role}
			}
		}
	}
	return known
})

func meaningOf(word string) meaning {
	if m, ok := lexicon()[word]; ok {
		return m
	}
	switch {
	case reasoning.IsNegation(word):
		return meaning{"except", turning}
	case len(word) == 1, strings.ContainsAny(word, "0123456789"), // hepatitis B, a dose, T2
		strings.HasPrefix(word, "hyper"), strings.HasPrefix(word, "hypo"):
		return meaning{word, turning}
	}
	return meaning{word, plain}
}

// gist returns the words of a text that carry its meaning, and those of them
// that no rewording may change. Sides keep their order: "left of right" is not
// "right of left".
func gist(text string) (words, fixed []string) {
	all := reasoning.Words(text)
	var sides []string
	for _, word := range all {
		m := meaningOf(word)
		switch m.role {
		case filler:
			continue
		case side:
			sides = append(sides, m.word)
		case turning:
			fixed = append(fixed, m.word)
		}
		words = append(words, m.word)
	}
	if len(words) == 0 {
		words = all
	}
	slices.Sort(fixed)
	return words, append(slices.Compact(fixed), slices.Compact(sides)...)
}
