package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"pathfinder/internal/llm/llmtest"
	"pathfinder/reasoning"
)

const clinicPipeline = `
llm "teacher" {
  model    = "small"
  base_url = %q
  price    = { input = 100, output = 100 }
}
source "cases" { path = "cases.jsonl" }
extract "cases" { input = source.cases }
edges "cases" { input = extract.cases }
prune "cases" { input = edges.cases }
unfold "cases" { input = prune.cases }
review "cases" { input = unfold.cases }
predict "pupil" {
  model = llm.teacher
  input = prune.cases
}
eval "final" {
  input = predict.pupil
  judge = llm.teacher
}
`

// What a clinic's rows hold that must not show, or must show only as text.
const (
	clinicCases   = 9 // besides the wide one, which is case 0
	hostileMarkup = `</script><script>window.hacked = 1</script><img src=x onerror="window.hacked = 1">`
	secretMeta    = "patient-4711"
	secretReason  = "the-reference-reasoning"
)

var wideOptions = []string{
	"Acute pericarditis", "Anterior ST-elevation myocardial infarction", "Aortic dissection", "Pulmonary embolism", "Tension pneumothorax",
	"Oesophageal rupture", "Takotsubo cardiomyopathy", "Community-acquired pneumonia", "Costochondritis", "Gastro-oesophageal reflux disease",
}

// newClinic is a lab whose results are worth reviewing. The pupil is right in the even cases.
func newClinic(t *testing.T, moreBlocks string) lab {
	l := lab{t, t.TempDir()}
	l.write("p.hcl", fmt.Sprintf(clinicPipeline, llmtest.Start(t, func(_ int, r llmtest.Request) llmtest.Reply { return attend(r) }).URL)+moreBlocks)
	l.write("scan.png", scan())
	var rows bytes.Buffer
	for n := range clinicCases + 1 {
		row := map[string]any{
			"id": fmt.Sprint("case-", n), "question": fmt.Sprintf("Case %d?", n), "options": []string{"iron", "zinc"},
			"answer": "B", "reasoning": secretReason, "patient": secretMeta,
		}
		switch n {
		case 0:
			row["options"] = wideOptions
			row["question"] = "Case 0. A 61-year-old man has had crushing chest pain for an hour, with sweating and nausea. " +
				"His pressure is equal in both arms, his lungs are clear, and there is no friction rub. What is the most likely diagnosis?"
		case 1:
			row["question"] = "Case 1 " + hostileMarkup
		case 2:
			row["image"] = "scan.png"
		}
		l.check(json.NewEncoder(&rows).Encode(row))
	}
	l.write("cases.jsonl", rows.String()+`{"question": "Case 99?", "options": ["iron", "zinc"], "answer": "B", "image": "private/lost.png"}`+"\n")
	return l
}

func scan() string {
	img := image.NewGray(image.Rect(0, 0, 400, 300))
	for y := range 300 {
		for x := range 400 {
			img.SetGray(x, y, color.Gray{uint8(110 + 100*math.Cos(math.Hypot(float64(x-200), float64(y-150))/18))})
		}
	}
	var file strings.Builder
	_ = png.Encode(&file, img) // a builder takes any write
	return file.String()
}

// attend is the clinic's teacher, pupil and judge. The judge counts N steps on the first option of case N.
func attend(r llmtest.Request) llmtest.Reply {
	n, _ := strconv.Atoi(caseNumber.FindStringSubmatch(r.Body)[1])
	switch name := r.Format.Schema.Name; {
	case name == "":
		return llmtest.Reply{Text: fmt.Sprintf("Let us see. The <symptom>sign %d</symptom> lets us <refute>option A</refute>. "+
			"A <finding>hunch</finding> says <support>option B</support>.\n<answer>%c</answer>", n, 'B'-n%2)}
	case strings.Contains(r.Body, `"label"`) && strings.Contains(r.Body, `"steps"`) && name != "edges":
		counts := []map[string]any{{"label": "A", "steps": n}, {"label": "B", "steps": n % 2}}
		for i := 2; n == 0 && i < len(wideOptions); i++ {
			counts = append(counts, map[string]any{"label": string(rune('A' + i)), "steps": 0})
		}
		return replyOf("options", counts)
	case n == 0:
		return teachWide(name)
	}
	return teach(r)
}

func replyOf(key string, value any) llmtest.Reply {
	text, _ := json.Marshal(map[string]any{key: value}) // plain data
	return llmtest.Reply{Text: string(text)}
}

// teachWide makes a graph of forty nodes, ten of them options, with two paths to each.
func teachWide(stage string) llmtest.Reply {
	texts := strings.Split("crushing chest pain|no friction rub|equal arm pressures|clear lungs|sweating|nausea|no fever|normal saturation|no chest wall tenderness|no vomiting beforehand|"+
		"no pericardial inflammation|ST elevation in V1 to V4|intact aortic wall|no right heart strain|equal breath sounds|no mediastinal air|no emotional trigger|no consolidation|pain not reproduced by pressure|no relief from antacids|"+
		"diffuse ST changes are expected|occlusion of the left anterior descending artery|a flap would be seen|clot is improbable|the pleural space is normal|a tear follows retching|apical ballooning needs open arteries|infection is unlikely|a visceral origin|acid does not explain the ECG", "|")
	var nodes, paths, paragraphs []map[string]any
	var keep []int
	for i, text := range texts {
		nodes = append(nodes, map[string]any{"text": text, "type": []string{"symptom", "finding", "hypothesis"}[i/10], "origin": "question"})
	}
	step := func(node int, relation string) map[string]any {
		return map[string]any{"node": node, "relation": relation}
	}
	for i := range wideOptions {
		label, verdict, first := string(rune('A'+i)), "refute", (3*i+1)%10
		if label == "B" {
			verdict = "support"
		}
		paths = append(paths,
			map[string]any{"option": label, "steps": []any{step(first, "derive"), step(10+i, "lead_to"), step(20+i, verdict)}},
			map[string]any{"option": label, "steps": []any{step((first+3)%10, verdict)}})
		keep = append(keep, 2*i)
		paragraphs = append(paragraphs, map[string]any{"option": label, "text": fmt.Sprintf("There is %s, and %s. Since %s, we can %s %s.",
			reasoning.Placeholder(first), reasoning.Placeholder(10+i), reasoning.Placeholder(20+i), verdict, reasoning.Placeholder(30+i))})
	}
	return map[string]llmtest.Reply{
		"extract": replyOf("nodes", nodes), "edges": replyOf("paths", paths), "prune": replyOf("keep", keep), "unfold": replyOf("paragraphs", paragraphs),
	}[stage]
}

// review starts pf review, and returns its address and a function that kills it.
func (l lab) review(args ...string) (url string, kill func()) {
	l.Helper()
	var said bytes.Buffer
	command := exec.Command("pf", append([]string{"review", "p.hcl"}, args...)...)
	command.Dir, command.Stderr = l.dir, &said
	printed, err := command.StdoutPipe()
	l.check(err)
	l.check(command.Start())
	kill = sync.OnceFunc(func() { _, _ = command.Process.Kill(), command.Wait() })
	l.Cleanup(kill)
	if url, err = bufio.NewReader(printed).ReadString('\n'); err != nil {
		kill()
		l.Fatalf("pf review: %s", &said)
	}
	return strings.TrimSpace(url), kill
}
