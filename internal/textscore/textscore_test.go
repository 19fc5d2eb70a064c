package textscore

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestWorkedValues(t *testing.T) {
	// Three of four words and of five: 2.44 × 0.75 × 0.6 / (0.6 + 1.44 × 0.75).
	if got := RougeL("the heart is big", "the heart size is normal"); !(math.Abs(got-1.098/1.68) < 1e-12) {
		t.Errorf("ROUGE-L is %v", got)
	}
	if RougeL("", "a  b") != 0 || RougeL("a", "b") != 0 || RougeL("a b", "a b") != 1 {
		t.Error("ROUGE-L is not 0 with nothing shared and 1 with all")
	}
	// The second has a cosine of 1/2 for words and none for longer n-grams.
	got := CiderD([]string{"a b c d", "e x", ""}, []string{"a b c d", "e f", "g"})
	for i, want := range []float64{10, 1.25, 0} {
		if !(math.Abs(got[i]-want) < 1e-12) {
			t.Errorf("CIDEr-D %d is %v, want %v", i, got[i], want)
		}
	}
}

func TestTokenize(t *testing.T) {
	const want = "findings : a 1.5 cm nodule , no b-lines . impression : nodule ."
	for _, text := range []string{"Findings: A 1.5 cm nodule, no B-lines. \r\n\r\nImpression: Nodule.\n", want} {
		if got := Tokenize(text); got != want {
			t.Errorf("Tokenize(%q) = %q", text, got)
		}
	}
}

func TestCommonLengthEqualsThePlainTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := func(label string) []string {
			n := rapid.IntRange(0, 200).Draw(t, "length")
			return rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d", "e"}), n, n).Draw(t, label)
		}
		a, b := words("a"), words("b")
		row := make([]int, len(b)+1)
		for _, word := range a {
			diagonal := 0
			for j := range b {
				if word == b[j] {
					diagonal++
				}
				diagonal, row[j+1] = row[j+1], max(diagonal, row[j], row[j+1])
			}
		}
		if got := commonLength(a, b); got != row[len(b)] {
			t.Fatalf("got %d, want %d", got, row[len(b)])
		}
	})
}
