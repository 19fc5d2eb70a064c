package reasoning

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func predicted(kind Kind, options []Option, response string) string {
	return readAnswer(kind, options, response, parseTrace(response))
}

func TestReadChoice(t *testing.T) {
	options := []Option{{"A", "Norovirus"}, {"B", "E. coli"}, {"C", "Yes"}, {"D", "No"}, {"E", "Giardia"}, {"I", "Shigella sonnei"}}
	for response, want := range map[string]string{
		"<answer> e </answer>":                                          "E",
		"<ANSWER>(B) E. coli</ANSWER>":                                  "B",
		"<answer>option I</answer>":                                     "I",
		"<answer>E. coli</answer>":                                      "B",
		"<answer>A</answer> <answer>norovirus</answer>":                 "A",
		"The answer is A. <answer>E</answer>":                           "E",
		"Answer: E":                                                     "E",
		"**Final answer:** I":                                           "I",
		"So the answer is (B).":                                         "B",
		"The correct answer is:\n**E) Giardia**":                        "E",
		"The answer is A because it is common.":                         "A",
		"The answer is shigella sonnei, a rod.":                         "I",
		"Thus (E) is the correct answer.":                               "E",
		`$\boxed{\text{B}}$`:                                            "B",
		"**I: Shigella sonnei**\nIt invades the colon.":                 "I",
		"Answer: A. Option E: Giardia takes longer.":                    "A",
		"Yes, there is one.":                                            "C",
		"The answer is A. Wait, it is not. The answer is E.":            "E",
		"The answer is A. No, wait: it's E.":                            "E",
		"The answer is A or E. The answer is E.":                        "E",
		"If the answer is A, expect vomiting. The answer is E.":         "E",
		"<think>The answer is A.</think>\nE":                            "E",
		`{"answer": "E", "why": "cysts"}`:                               "E",
		"## Answer\nE":                                                  "E",
		"Ans. (e)":                                                      "E",
		"I would choose E because of the cysts.":                        "E",
		"So E is the correct answer.":                                   "E",
		"Option E is correct.":                                          "E",
		"**Giardia (E)** is the most likely.":                           "E",
		"Cysts are seen. Therefore, the cause is Giardia.":              "E",
		"Cysts are seen, so the most likely cause is:\n**(E) Giardia**": "E",
		"The organism is E. coli, a rod.":                               "B",
		"答案是（E）。":                                                       "E",
		"故选E":                                                           "E",
		"是的，有结节。":                                                       "C",
		"<answer>没有</answer>":                                           "D",
		"答案：不是":                                                         "D",
		"Yes, a nodule.":                                                "C",
		"No there is not.":                                              "D",

		"Yes and no.":                                                    "",
		"Yes or no?":                                                     "",
		"No effusion is seen.":                                           "",
		"The eyes cannot be seen.":                                       "",
		"是否有结节？":                                                         "",
		"Is the answer: A?":                                              "",
		"Answer: A/B/E":                                                  "",
		"The answer is B-cell lymphoma.":                                 "",
		"The answer is A. Wait, that is wrong.":                          "",
		"The answer is E. The answer is A or E.":                         "",
		"A tempting answer is A.":                                        "",
		"I do not think the answer is A.":                                "",
		"<think>The answer is A":                                         "",
		"The missing vitamin is A.":                                      "",
		"The least likely cause is (A).":                                 "",
		"One cause could be Giardia.":                                    "",
		"The best answers are:\n(A) Norovirus\n(E) Giardia":              "",
		"The cause is Norovirus or Giardia.":                             "",
		"The usual cause is Norovirus. However, cysts point to Giardia.": "",
		"The commonest cause is Norovirus. But this patient has been":    "",
		"":                                          "",
		"A virus is likely.":                        "",
		"I cannot tell.":                            "",
		"The answer is a virus.":                    "",
		"The answer is not A.":                      "",
		"The answer is A or B.":                     "",
		"Answer: A\nAnswer: E":                      "",
		"Normal flora only.":                        "",
		"Option A is unlikely.":                     "",
		"A. Norovirus spreads fast\nB. It burns":    "",
		"<answer>A, E</answer>":                     "",
		"<answer>A: Norovirus, E: Giardia</answer>": "",
		"<answer>A. Norovirus. E. Giardia</answer>": "",
		"Answer: (A) Norovirus or (E) Giardia.":     "",
		"<answer>(A) or possibly (E)</answer>":      "",
		"<answer>A: Giardia</answer>":               "",
		"<answer>F</answer>":                        "",
		"<answer>letter</answer>":                   "",
		"<answer></answer>":                         "",
		"A. <fact>It spreads</fact> fast, and":      "",
		"For A (Norovirus), think of":               "",
	} {
		if got := predicted(Choice, options, response); got != want {
			t.Errorf("%q is read as %q, want %q", response, got, want)
		}
	}
}

func TestReadText(t *testing.T) {
	for _, c := range []struct {
		kind           Kind
		response, want string
	}{
		{Open, "So <answer> left lung </answer>", "left lung"},
		{Open, "<answer>Left lung.</answer><answer>the left lung</answer>", "Left lung."},
		{Open, "<answer>left</answer><answer>right</answer>", ""},
		{Open, "It is dense.\nAnswer: the liver\nThanks.", "the liver"},
		{Open, "Liver", "Liver"},
		{Open, strings.Repeat("It may be the liver. ", 5), ""},
		{Report, "<Final Report> Findings: clear. </Final Report>", "Findings: clear."},
		{Report, "The lungs are clear.\n", "The lungs are clear."},
		{Report, "<finding>Clear lungs</finding>, so", ""},
		{Report, "<Final Report> Findings: cle", ""},
		{Open, "Answer: left\nAnswer: right", ""},
		{Open, "答案：肝脏", "肝脏"},
	} {
		if got := predicted(c.kind, nil, c.response); got != c.want {
			t.Errorf("%q is read as %q, want %q", c.response, got, c.want)
		}
	}
}

// Whatever is said, the reader gives a label or nothing, and the same one when the options are reordered.
func TestReaderIgnoresTheOrderOfOptions(t *testing.T) {
	options := []Option{{"A", "Norovirus"}, {"B", "E. coli"}, {"C", "yes"}, {"E", "Giardia, a cyst"}, {"I", ""}}
	pieces := rapid.SampledFrom([]string{
		"The answer is ", "Answer:", "the most likely cause is ", " is the correct answer", "wait, it's ", "(A)", "B", "I", "E. ", "Giardia", "Norovirus",
		"yes", "是", "答案是", " or ", ", ", ". ", "\n", "?", "**", `\boxed{`, "}", "<answer>", "</answer>", "<think>", "</think>", "\xff", "İ", " ",
	})
	rapid.Check(t, func(t *rapid.T) {
		response := strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")
		got := predicted(Choice, options, response)
		again := predicted(Choice, rapid.Permutation(options).Draw(t, "options"), response)
		if got != again || choices(options).withLabel(got) != got {
			t.Fatalf("%q is read as %q and as %q", response, got, again)
		}
	})
}

func TestTokenF1(t *testing.T) {
	for texts, want := range map[[2]string]float64{
		{"The left lungs.", "left lung"}: 1, {"left upper lobe", "left lobe"}: 0.8, {"no no", "no"}: 2.0 / 3, {"", "liver"}: 0, {"", ""}: 0, {"左肺", "右肺"}: 0.5,
	} {
		if got := TokenF1(texts[0], texts[1]); got != want {
			t.Errorf("%q: %v, want %v", texts, got, want)
		}
	}
}
