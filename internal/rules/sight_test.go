package rules_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"pathfinder/reasoning"
)

func pictured(item reasoning.Item, description string) reasoning.Item {
	item.Images, item.Description = []string{"a.png"}, description
	return item
}

func report(text string) reasoning.Item {
	return reasoning.Item{Kind: reasoning.Report, Question: "Write the report.", Answer: text}
}

func TestWhatIsSeenComesBeforeEachVerdict(t *testing.T) {
	short := strings.NewReplacer("<finding>", "[", "</finding>", "]", "\n\n", "\n")
	for name, c := range map[string]struct {
		item reasoning.Item
		want string
	}{
		"a description": {
			pictured(choice("What is shown?", "B", "", "Effusion", "Pneumonia", "Fracture"), "An erect film with lobar pneumonia. There is no effusion."),
			`For A (Effusion), I note [no effusion], so <refute>option A: Effusion</refute>.
For B (Pneumonia), I note [lobar pneumonia], so <support>option B: Pneumonia</support>.
For C (Fracture), I note [lobar pneumonia], so <refute>option C: Fracture</refute>.
<answer>B</answer>`,
		},
		"a report": {
			report("Findings: The heart is enlarged. No pneumothorax or effusion. No change in the XXXX wires.\nImpression: Possible edema."),
			`For pneumothorax, I note [no pneumothorax], so <refute>pneumothorax</refute>.
For effusion, I note [no effusion], so <refute>effusion</refute>.
For enlarged heart, I note [heart is enlarged], so <support>enlarged heart</support>.
<Final Report> Findings: The heart is enlarged. No pneumothorax or effusion. No change in the XXXX wires. Impression: Possible edema. </Final Report>`,
		},
	} {
		nodes, trace, err := teach(c.item)
		lines := func(s string) []string { return slices.Sorted(slices.Values(strings.Split(s, "\n"))) } // a report's are shuffled
		if got := short.Replace(trace); err != nil || !slices.Equal(lines(got), lines(c.want)) {
			t.Errorf("%s: error %v, trace:\n%s", name, err, got)
		}
		if slices.ContainsFunc(nodes, func(n reasoning.Node) bool { return !n.IsOption() && n.Origin != reasoning.FromImage }) {
			t.Errorf("%s: %v", name, nodes)
		}
	}
}

func TestTheShortAnswerOfAParagraphIsNotGuessed(t *testing.T) {
	const question, rest = "Which drug lowers the blood sugar of this obese man?", " It is taken with meals, and is cheap and safe enough."
	for answer, want := range map[string]string{
		"The drug that lowers the blood sugar of this man is metformin.": "metformin",
		"Given his weight, start **metformin** today.":                   "metformin",
		"Metformin is a drug that lowers blood sugar.":                   "Metformin",
		"Insulin is not the drug that lowers his blood sugar best.":      "",
		"The cause is insulin resistance.":                               "",
		"For this obese man, metformin is a suitable medication.":        "",
		"Another drug that lowers blood sugar is gliclazide.":            "",
		"Avoid **pioglitazone** in this man.":                            "",
		`He needs a tablet. His disease is known as "sugar diabetes".`:   "",
		"Hence this drug is the most fitting remedy.":                    "",
		"Look at the label. This drug is indicative of diabetes.":        "",
		"The drug depends on his kidneys and on what he can afford.":     "",
	} {
		_, trace, err := teach(reasoning.Item{Kind: reasoning.Open, Question: question, Answer: answer + rest, Reasoning: "Metformin slows glucose output by the liver."})
		if want == "" && !isFiltered(err) || want != "" && !strings.HasSuffix(trace, "<answer>"+want+"</answer>") {
			t.Errorf("%q gives %q, %v", answer, trace, err)
		}
	}
}

func TestACaptionGivesATrace(t *testing.T) {
	const caption = "An axial CT of the chest shows a spiculated nodule in the right upper lobe. There is no pleural effusion."
	_, trace, err := teach(pictured(reasoning.Item{Kind: reasoning.Open, Question: "What does the image show?", Answer: caption}, caption))
	if err != nil || !strings.Contains(trace, "<refute>pleural effusion</refute>") || !strings.HasSuffix(trace, "<answer>spiculated nodule</answer>") {
		t.Errorf("%q, %v", trace, err)
	}
}

func TestOnlyACaptionIsAnsweredByWhatItShows(t *testing.T) {
	const answer = "The scan shows a spiculated nodule in the right upper lobe, so surgeons should see her soon."
	if _, trace, err := teach(pictured(reasoning.Item{Kind: reasoning.Open, Question: "How should she be treated?", Answer: answer}, "A spiculated nodule.")); !isFiltered(err) {
		t.Errorf("%q, %v", trace, err)
	}
}

func TestAnyReportOrDescriptionGivesATraceOrIsFiltered(t *testing.T) {
	pieces := strings.Split("No|no|not|free|of|or|without|heart|Mass|effusion|is|are|normal|enlarged|seen|shows|consistent|with|the|XXXX|É|肝|-|,|.|;|Findings:|"+
		"\n|{0}|</Final Report>|<support>|the description|**", "|")
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			text := "Film. " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(t, "pieces"), " ")
			open := reasoning.Item{Kind: reasoning.Open, Question: "Is it a mass or an effusion?", Answer: "mass"}
			caption := reasoning.Item{Kind: reasoning.Open, Question: "What is shown?", Answer: text}
			for _, item := range []reasoning.Item{report(text), pictured(open, text), pictured(caption, text), pictured(choice("Which?", "A", "", "mass", "no effusion"), text)} {
				if _, trace, err := teach(item); err != nil && !isFiltered(err) {
					t.Fatalf("%+v gives %q, %v", item, trace, err)
				}
			}
		}
	})
}

func TestRealImageQuestionsAndReports(t *testing.T) {
	read := func(path string, into any) {
		data, err := os.ReadFile("../../../shared/data/" + path)
		if err != nil {
			t.Skip("skipping: there is no ../shared beside the checkout")
		}
		if err := json.Unmarshal(data, into); err != nil {
			t.Fatal(err)
		}
	}
	var questions []struct {
		Question string
		Answer   any
	}
	read("vqa_rad/testset.json", &questions)
	for _, q := range questions {
		item := reasoning.Item{Kind: reasoning.Open, Question: q.Question, Answer: fmt.Sprint(q.Answer)}
		if at := slices.Index([]string{"yes", "no"}, strings.ToLower(item.Answer)); at >= 0 {
			item = choice(q.Question, "AB"[at:at+1], "", "yes", "no")
		}
		if nodes, _, err := teach(pictured(item, "")); len(nodes) < 2 { // there are nodes only if it got through prune
			t.Errorf("%q has no graph: %v", q.Question, err)
		}
	}
	var studies []struct{ Findings, Impression string }
	read("iu_xray/test.json", &studies)
	for _, s := range studies {
		if _, trace, err := teach(report("Findings: " + s.Findings + " Impression: " + s.Impression)); err != nil || !strings.HasSuffix(trace, "</Final Report>") {
			t.Errorf("%q: %v", s.Findings, err)
		}
	}
}
