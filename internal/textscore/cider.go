package textscore

import (
	"math"
	"slices"
	"strings"
)

const (
	longestGram = 4
	lengthSigma = 6.0
)

// CiderD scores each candidate against the reference at its position, from 0 to 10.
// An n-gram weighs by how rare it is among all the references, so a score depends on
// the whole set, and a set of one scores 0. The set's score is the mean.
func CiderD(candidates, references []string) []float64 {
	c := corpus{words: numbering[string]{}, grams: numbering[[2]int32]{}}
	read := make([]document, len(references))
	for i, text := range references {
		read[i] = c.read(text)
	}
	holders := make([]float64, len(c.grams))
	for _, d := range read {
		for _, grams := range d {
			for _, gram := range slices.Compact(slices.Clone(grams)) {
				holders[gram]++
			}
		}
	}
	c.unseen = math.Log(float64(len(references)))
	for _, n := range holders {
		c.rarities = append(c.rarities, c.unseen-math.Log(n))
	}

	scores := make([]float64, len(candidates))
	for i, text := range candidates {
		candidate, reference := c.read(text), read[i]
		gap := float64(len(candidate[1]) - len(reference[1])) // pycocoevalcap takes the bigrams for the length
		for n := range longestGram {
			scores[i] += c.similarity(candidate[n], reference[n])
		}
		scores[i] *= 10.0 / longestGram * math.Exp(-gap*gap/(2*lengthSigma*lengthSigma))
	}
	return scores
}

// corpus numbers each n-gram by the one that is a word shorter, and its last word.
type corpus struct {
	words    numbering[string]
	grams    numbering[[2]int32]
	rarities []float64 // of the references' n-grams, which have the first numbers
	unseen   float64   // the rarity of any other
}

// document holds a text's n-grams of each length, sorted.
type document [longestGram][]int32

func (c *corpus) read(text string) (d document) {
	ending := [longestGram + 1]int32{-1} // the n-grams that end at the last word, from the empty one on
	for i, field := range strings.Fields(text) {
		word := c.words.of(field)
		for n := min(i, longestGram-1); n >= 0; n-- {
			ending[n+1] = c.grams.of([2]int32{ending[n], word})
			d[n] = append(d[n], ending[n+1])
		}
	}
	for _, grams := range d {
		slices.Sort(grams)
	}
	return d
}

// similarity is the cosine of two sorted lists' weights, with a's clipped to b's.
func (c *corpus) similarity(a, b []int32) float64 {
	var ab, aa, bb float64
	for len(a)+len(b) > 0 {
		gram := min(first(a), first(b))
		rarity := c.unseen
		if int(gram) < len(c.rarities) {
			rarity = c.rarities[gram]
		}
		var x, y float64
		for ; first(a) == gram; a = a[1:] {
			x += rarity
		}
		for ; first(b) == gram; b = b[1:] {
			y += rarity
		}
		ab, aa, bb = ab+min(x, y)*y, aa+x*x, bb+y*y
	}
	if ab == 0 {
		return 0
	}
	return ab / math.Sqrt(aa*bb)
}

func first(grams []int32) int32 {
	if len(grams) == 0 {
		return math.MaxInt32
	}
	return grams[0]
}
