package reasoning

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEachFaultIsNamed(t *testing.T) {
	for response, want := range map[string]fault{
		"<fact>large red cells</fact>.":                                                        noVerdict,
		"<fact>large red cells</fact> <support>option Z</support>":                             noSuchOption,
		againstIron + againstIron:                                                              judgedBefore,
		"<support>option B</support>":                                                          bareVerdict,
		"<fact>slow DNA synthesis</fact> <fact>gout</fact> <support>option B</support>":        noSuchNode,
		"<fact>no blood loss</fact> <fact>large red cells</fact> <refute>option A</refute>":    unlinked,
		"<fact>no blood loss</fact>. <fact>no blood loss</fact>. So <refute>option A</refute>": nothingNew,
		"<fact>no blood loss</fact> <support>option A</support>":                               wrongVerdict,
		"<fact>large red cells</fact> <support>option B</support>":                             groundless,
	} {
		_, e := NewScorer(anemia, &anemiaGraph).Explain(response, DefaultWeights)
		failed := slices.DeleteFunc(e.Steps, func(s Step) bool { return *s.Passed })
		if len(failed) != 1 || len(failed[0].Reasons) != 1 || !strings.HasSuffix(failed[0].Reasons[0], string(want)) {
			t.Errorf("%s: got %+v, want %q", response, failed, want)
		}
	}
}

func TestAStepIsItsSentenceAndItsNodes(t *testing.T) {
	_, e := NewScorer(anemia, &anemiaGraph).Explain("Let us see. "+againstIron+"Next.\n"+forB12+answerB, DefaultWeights)
	if got := e.Steps[1]; len(e.Steps) != 2 || e.Steps[0].Text+" " != againstIron ||
		got.Text+" " != forB12 || got.Option != "B" || !slices.Equal(got.Nodes, []int{1, 2, 4}) {
		t.Errorf("got %+v", e.Steps)
	}
}

func TestAnExplanationAddsUpToTheScore(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		againstIron, forB12, answerB, ". ", "\n", "。", "é", "<fact>", "</fact>", "<support>", "</support>", "<refute>", "</refute>",
		"option A", "option B", "<fact>large red cells</fact>", "<fact>no blood loss</fact>", "<fact>gout</fact>", "<answer>",
	})
	rapid.Check(t, func(t *rapid.T) {
		response := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		s := NewScorer(anemia, &anemiaGraph)
		scores, e := s.Explain(response, DefaultWeights)
		if plain := s.Score(response, DefaultWeights); !reflect.DeepEqual(plain, scores) {
			t.Fatalf("explained %+v, plain %+v", scores, plain)
		}
		passing, at := 0.0, 0
		for _, st := range e.Steps {
			if st.Start < at || response[st.Start:st.End] != st.Text {
				t.Fatalf("%+v is out of place", st)
			}
			if at = st.End; *st.Passed && e.Withheld == "" {
				passing++
			}
		}
		if want := passing / float64(max(len(e.Steps), 2)); *scores.Step != want {
			t.Fatalf("step is %g, and its steps add up to %g", *scores.Step, want)
		}
	})
}
