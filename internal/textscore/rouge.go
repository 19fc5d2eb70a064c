package textscore

import (
	"math/bits"
	"strings"
)

// recallWeight is ROUGE-L's β².
const recallWeight = 1.2 * 1.2

// RougeL is the F-measure of the longest common subsequence of words, from 0 to 1.
// Each space ends a word, as in pycocoevalcap. An empty text scores 0.
func RougeL(candidate, reference string) float64 {
	if candidate == "" || reference == "" {
		return 0
	}
	a, b := strings.Split(candidate, " "), strings.Split(reference, " ")
	common := float64(commonLength(a, b))
	if common == 0 {
		return 0
	}
	precision, recall := common/float64(len(a)), common/float64(len(b))
	return (1 + recallWeight) * precision * recall / (recall + recallWeight*precision)
}

// commonLength is the bit-parallel algorithm of Crochemore and others (2001). It takes
// a in strips of 64 words; a zero bit marks a word at which the table's row rises.
func commonLength(a, b []string) (length int) {
	words := make(numbering[string], len(b))
	numbers := make([]int32, len(b))
	for j, word := range b {
		numbers[j] = words.of(word)
	}
	places, carries := make([]uint64, len(words)), make([]uint64, len(b))
	for from := 0; from < len(a); from += 64 {
		clear(places)
		for i, word := range a[from:min(from+64, len(a))] {
			if number, shared := words[word]; shared {
				places[number] |= 1 << i
			}
		}
		row := ^uint64(0)
		for j, number := range numbers {
			var sum uint64
			sum, carries[j] = bits.Add64(row, row&places[number], carries[j])
			row = sum | row&^places[number]
		}
		length += bits.OnesCount64(^row)
	}
	return length
}
