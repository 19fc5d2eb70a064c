package rules_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pathfinder/internal/dataset"
	"pathfinder/internal/llm"
	"pathfinder/internal/stage"
	"pathfinder/internal/teacher"
	"pathfinder/reasoning"
	"pathfinder/stages/edges"
	"pathfinder/stages/extract"
	"pathfinder/stages/prune"
	"pathfinder/stages/source"
	"pathfinder/stages/unfold"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// teach takes an item through the four stages.
func teach(item reasoning.Item) (nodes []reasoning.Node, trace string, err error) {
	ctx, rules := context.Background(), teacher.Settings{Teacher: &llm.Block{Model: llm.Rules}}
	extracted, err := (&extract.Stage{Settings: rules}).Row(ctx, item)
	if err != nil {
		return nil, "", err
	}
	row := teacher.Linked{Extracted: teacher.Extracted{Item: item, Nodes: extracted.Nodes, Hypotheses: &extracted.Candidates}}
	if row.Links, err = (&edges.Stage{Settings: rules}).Row(ctx, row.Extracted); err != nil {
		return nil, "", err
	}
	if row.Links, err = (&prune.Stage{Settings: rules}).Row(ctx, row); err != nil {
		return nil, "", err
	}
	unfolded, err := (&unfold.Stage{Settings: rules}).Row(ctx, row)
	return row.Nodes, unfolded.Trace, err
}

func isFiltered(err error) bool {
	dropped, ok := errors.AsType[*stage.Dropped](err)
	return ok && dropped.Filtered
}

// invented returns an entity that is no span of the item's text, or "".
func invented(item reasoning.Item, nodes []reasoning.Node) string {
	text := strings.ToLower(strings.Join(strings.Fields(item.Question+" "+item.Description+" "+item.Reasoning+" "+item.Answer), " "))
	for _, node := range nodes {
		if !node.IsOption() && !strings.Contains(text, strings.ToLower(node.Text)) {
			return node.Text
		}
	}
	return ""
}

func choice(question, answer, explanation string, options ...string) reasoning.Item {
	item := reasoning.Item{Kind: reasoning.Choice, Question: question, Answer: answer, Reasoning: explanation}
	for i, text := range options {
		item.Options = append(item.Options, reasoning.Option{Label: string(rune('A' + i)), Text: text})
	}
	return item
}

const ear = "A swimmer has ear pain and a swollen ear canal. What is the cause?"

func TestTraces(t *testing.T) {
	short := strings.NewReplacer("<finding>", "[", "</finding>", "]", "\n\n", "\n")
	for name, c := range map[string]struct {
		item reasoning.Item
		want string
	}{
		"plain statements open alike, however they were phrased": {
			choice(ear, "B", "A swollen ear canal after swimming reflects otitis externa. Otitis media causes a bulging eardrum, not canal swelling.",
				"Otitis media", "Otitis externa"),
			`For A (Otitis media), think of [bulging eardrum], which does not fit, so <refute>option A: Otitis media</refute>.
For B (Otitis externa), think of [swollen ear canal], which fits, so <support>option B: Otitis externa</support>.
<answer>B</answer>`,
		},
		"options are found by text, whatever letter the key gives": {
			choice(ear, "A", "Otitis externa follows trapped water. Lee et al. review otitis externa in divers. They advise ear drops for otitis externa.\n\n"+
				"Incorrect Answers:\nAnswer A: Mastoiditis would push the auricle forward.\nAnswers 4 & 5: Otitis media also hurts, but it leaves a normal canal.",
				"Otitis externa", "Otitis media", "Mastoiditis"),
			`For A, recall: Otitis externa follows [trapped water]; that fits, so <support>option A: Otitis externa</support>.
For B, recall: Otitis media also hurts, but it leaves a [normal canal]; that does not fit, so <refute>option B: Otitis media</refute>.
For C, recall: Mastoiditis would push the [auricle forward]; that does not fit, so <refute>option C: Mastoiditis</refute>.
<answer>A</answer>`,
		},
		"give-aways are dropped, and silence is admitted": {
			choice(ear, "B", "Ans. B. Otitis externa(Ref: Ear Manual 3/e p12)Wet skin lets bacteria into the canal in otitis externa.So option b is the one to pick.",
				"Mastoiditis", "Otitis externa"),
			`For A, given [swollen ear canal], the evidence points elsewhere, so <refute>option A: Mastoiditis</refute>.
For B, given [swollen ear canal], recall: Wet skin lets bacteria into the [canal] in otitis externa; that fits, so <support>option B: Otitis externa</support>.
<answer>B</answer>`,
		},
		"a reason is quoted rather than a pronouncement, and lists lose their numbers": {
			choice("A swimmer has ear pain. What is the next step?", "A", "The most appropriate next step for ear pain is acid drops.\n"+
				"Explanation: 1. Trapped bacteria are killed by acid drops 2. Surgery: it drains a bony abscess 3. Rest helps",
				"Acid drops", "Surgery"),
			`For A, recall: [trapped bacteria] are killed by acid drops; that fits, so <support>option A: Acid drops</support>.
For B, recall: Surgery: it drains a [bony abscess]; that does not fit, so <refute>option B: Surgery</refute>.
<answer>A</answer>`,
		},
		"what is said of a rival does not support the answer, and a lab row is no clue": {
			choice("Calcium: 9 mg/dL Serum Sodium: normal. A thumb base is painful. Which bone is it?", "B", "The pisiform is in a tendon.", "Pisiform", "Trapezium"),
			`For A, given [thumb base], recall: The pisiform is in a [tendon]; that does not fit, so <refute>option A: Pisiform</refute>.
For B (Trapezium), think of [thumb base], which fits, so <support>option B: Trapezium</support>.
<answer>B</answer>`,
		},
		"an exception": {
			choice("All are ossicles except", "B", "The stapes is the smallest bone. The cochlea is a coiled tube.", "Stapes", "Cochlea"),
			`For A, recall: The stapes is the [smallest bone]; that makes it no exception, so <refute>option A: Stapes</refute>.
For B, recall: The cochlea is a [coiled tube]; that makes it the exception, so <support>option B: Cochlea</support>.
<answer>B</answer>`,
		},
		"an open item with a paragraph for an answer": {
			reasoning.Item{Kind: reasoning.Open, Question: ear, Answer: "The most likely cause is otitis externa, which follows trapped water. " +
				"An intact eardrum argues against otitis media in this swimmer."},
			`For otitis media, think of [intact eardrum], which does not fit, so <refute>otitis media</refute>.
For otitis externa, think of [trapped water], which fits, so <support>otitis externa</support>.
<answer>otitis externa</answer>`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, trace, err := teach(c.item)
			if got := short.Replace(trace); err != nil || got != c.want {
				t.Errorf("error %v, trace:\n%s", err, got)
			}
		})
	}
}

func TestNothingToReasonFrom(t *testing.T) {
	for _, explanation := range []string{"", "Ans. B", "Ans: (b) Otitis externa (Ref: Ear Manual p12)", "The correct answer is otitis externa."} {
		if _, trace, err := teach(choice(ear, "B", explanation, "Mastoiditis", "Otitis externa")); !isFiltered(err) {
			t.Errorf("%q gives %q, %v", explanation, trace, err)
		}
	}
}

func TestAnyTextGivesATraceOrIsFiltered(t *testing.T) {
	pieces := strings.Split("fever|Fever|no|rash|causes|the|A|of|and|but|not|which|3|days|é|İ|肝|-|/|, |. |: |(|)|\n|Ans. |Answer B: |(Ref|"+
		" et al|{0}|<answer>A</answer>|<support>|the description|rather than", "|")
	text := func(most int) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string {
			var text strings.Builder
			for _, piece := range rapid.SliceOfN(rapid.SampledFrom(pieces), 0, most).Draw(t, "pieces") {
				text.WriteString(piece + rapid.SampledFrom([]string{" ", " ", " ", ""}).Draw(t, "gap"))
			}
			return text.String()
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		item := choice("Cough. "+text(10).Draw(t, "question"), "A", text(80).Draw(t, "explanation"), rapid.SliceOfN(text(3), 2, 4).Draw(t, "options")...)
		if rapid.Bool().Draw(t, "open") {
			item.Kind, item.Answer, item.Options = reasoning.Open, "flu "+item.Options[0].Text, nil
		}
		nodes, trace, err := teach(item)
		if isFiltered(err) {
			return
		}
		if text := invented(item, nodes); err != nil || text != "" || strings.Count(trace, "<answer>") != 1 || strings.Count(trace, "<support>") != 1 {
			t.Fatalf("error %v, invented %q, trace %q", err, text, trace)
		}
	})
}

const medbullets = "../../../shared/data/medbullets/medbullets_op4.csv"

var giveAway = regexp.MustCompile(`(?i)\bans\b|\banswers? [a-e]\b|correct answer|[^>]option [a-e]\b`)

func TestRealData(t *testing.T) {
	for _, c := range []struct {
		path                string
		traces, mostSilence float64 // shares of explained rows, and of branches
	}{
		{"../../pipelines/sample/train.jsonl", 1, 0.01},
		{medbullets, 0.9, 0.25},
		{"../../../shared/data/medmcqa/dev.json", 0.9, 0.75},
	} {
		t.Run(c.path, func(t *testing.T) {
			var explained, traces, branches, silent float64
			for _, item := range explainedItems(t, c.path) {
				explained++
				nodes, trace, err := teach(item)
				if err != nil {
					continue
				}
				traces, branches, silent = traces+1, branches+float64(len(item.Options)), silent+float64(strings.Count(trace, "points elsewhere"))
				if text := invented(item, nodes) + giveAway.FindString(trace); text != "" {
					t.Errorf("%q is invented or gives the answer away in\n%s", text, trace)
				}
			}
			t.Logf("%v of %v explained rows reach a trace; %v of %v branches point elsewhere", traces, explained, silent, branches)
			if !(traces/explained >= c.traces && silent/branches <= c.mostSilence) {
				t.Fail()
			}
		})
	}
}

func BenchmarkFourStages(b *testing.B) {
	items := explainedItems(b, medbullets)
	for i := 0; b.Loop(); i++ {
		if _, _, err := teach(items[i%len(items)]); err != nil {
			b.Fatal(err)
		}
	}
}

func explainedItems(t testing.TB, path string) []reasoning.Item {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		t.Skip("skipping: there is no ../shared beside the checkout")
	}
	var items []reasoning.Item
	reader := source.New(path)
	_, err := reader.Prepare(t.Context(), stage.Env{Hash: func(string) (string, error) { return "", nil }})
	if err != nil {
		t.Fatal(err)
	}
	err = reader.Read(t.Context(), func(row source.Row, drop *dataset.Drop) bool {
		if drop == nil && row.Reasoning != "" {
			items = append(items, reasoning.Item{Kind: row.Kind, Question: row.Question, Options: row.Options, Answer: row.Answer, Reasoning: row.Reasoning})
		}
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return items
}
