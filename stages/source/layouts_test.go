package source_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pathfinder/internal/dataset"
	"pathfinder/stages/source"
)

// preview returns rows as pf show prints them, and what it says beside them.
func preview(t *testing.T, s *source.Stage) (rows []source.Row, log string, err error) {
	var said strings.Builder
	err = s.Preview(t.Context(), false, &said, func(o dataset.Object) bool {
		var row source.Row
		must(0, json.Unmarshal(o.AppendJSON(nil), &row))
		rows = append(rows, row)
		return true
	})
	return rows, said.String(), err
}

// The layouts of which no real file is at hand, with their traps.
func TestHubLayouts(t *testing.T) {
	const choice = "choice|Which?|[{A x} {B y}]|B"
	for name, c := range map[string]struct{ text, want string }{
		"pmc-vqa-1.csv": {
			"Figure_path,Question,Answer,Choice A,Choice B,Choice C,Choice D,Answer_label\nf.jpg, Which? ,y, A:x , B: y ,,,B",
			choice + "|||[f.jpg]",
		},
		"pmc-vqa-2.csv": {
			"index,Figure_path,Caption,Question,Choice A,Choice B,Choice C,Choice D,Answer,split\n1,f.jpg,seen,Which?,A:x,B:y,,,B,test",
			choice + "|seen||[f.jpg]",
		},
		"omnimedvqa.json": {
			`[{"question_id": "q", "question": "Which?", "image_path": "Images/f.png", "option_A": "B", "option_B": "A", "gt_answer": "A"}]`,
			"choice|Which?|[{A B} {B A}]|B|||[Images/f.png]",
		},
		"mmmu.jsonl": {
			`{"id": "v", "question": "Which?", "options": "['x', \"y\"]", "explanation": "why", "image_1": "1.png", "image_2": "2.png", "image_3": null, "answer": "B", "question_type": "multiple-choice"}`,
			choice + "||why|[1.png 2.png]",
		},
		"mmmu-open.jsonl": {
			`{"id": "v", "question": "Which?", "options": "[]", "image_1": "1.png", "answer": "B", "question_type": "open"}`,
			"open|Which?|[]|B|||[1.png]",
		},
		"medxpertqa.jsonl": {
			`{"id": "MM-1", "question": "Which?\nAnswer Choices: (A) x (B) y", "options": {"A": "x", "B": "y"}, "label": "B", "images": ["f.png"], "body_system": "Skin"}`,
			choice + "|||[f.png]",
		},
		"supergpqa.jsonl": {
			`{"uuid": "u", "question": "Which?", "options": ["x", "y"], "answer": "y", "answer_letter": "B", "discipline": "Medicine"}`,
			choice + "|||[]",
		},
		"pubmedqa.jsonl": {
			`{"data": {"Question": "Is it?", "Context": ["One.", "Two."], "Options": {"A": "yes", "B": "no"}, "Correct Option": "B", "Long Answer": "why"}}`,
			"choice|One.\nTwo.\n\nIs it?|[{A yes} {B no}]|B||why|[]",
		},
		"pubmedqa-authors.jsonl": {
			`{"pubid": 1, "question": "Is it?", "context": {"contexts": ["One."], "labels": ["AIM"]}, "long_answer": "why", "final_decision": "maybe"}`,
			"choice|One.\n\nIs it?|[{A yes} {B no} {C maybe}]|C||why|[]",
		},
		"mmlu.jsonl":       {`{"question": "Which?", "subject": "s", "choices": ["1", "0", "7"], "answer": 1}`, "choice|Which?|[{A 1} {B 0} {C 7}]|B|||[]"},
		"from-one.jsonl":   {`{"question": "Which?", "choices": ["x", "y"], "answer": 2}`, choice + "|||[]"},
		"medbullets.jsonl": {`{"question": "Which?", "opa": "x", "opb": "y", "answer_idx": "B"}`, choice + "|||[]"},
		"medreason.jsonl": {
			`{"id_in_dataset": 3, "question": "Which?", "answer": "y. Explanation: not x.", "reasoning": "why", "options": "Answer Choices:\nA. x\nB. y\n"}`,
			choice + "||why|[]",
		},
		"medreason-open.jsonl": {`{"id_in_dataset": 3, "question": "Why?", "answer": "So.", "reasoning": "why", "options": ""}`, "open|Why?|[]|So.||why|[]"},
		"medical-o1.json":      {`[{"Question": "Why?", "Complex_CoT": "why", "Response": "So."}]`, "open|Why?|[]|So.||why|[]"},
		"medical-r1.json":      {`[{"question": "Why?", "reasoning (reasoning_content)": "why", "response (content)": "So."}]`, "open|Why?|[]|So.||why|[]"},
		"m23k.jsonl": {
			`{"source": "s", "prompt": "A. is a man. Which?\nA. x\nB. y", "answer_letter": "B", "answer_idx": 1, "answer_string": "y", "reasoning": "why"}`,
			"choice|A. is a man. Which?|[{A x} {B y}]|B||why|[]",
		},
		"pubmedvision.json": {
			`[{"id": "p", "image": ["images/1.jpg", "images/2.jpg"], "conversations": [{"value": "Why?"}, {"value": "So."}]}]`,
			"open|Why?|[]|So.|||[images/1.jpg images/2.jpg]",
		},
		"gmai.jsonl": {
			`{"image": "f.jpg", "conversations": [{"from": "human", "value": "<image>\nWhich?\nA. x\nB. y\nAnswer with the letter."}, {"from": "gpt", "value": "B"}]}`,
			choice + "|||[f.jpg]",
		},
		"med-r1.json":      {`[{"image": "f.jpg", "problem": "Which? A)x, B)y", "solution": "<answer> B </answer>"}]`, choice + "|||[f.jpg]"},
		"medtrinity.jsonl": {`{"image": "f.jpg", "id": "m", "caption": "A lung."}`, "open|What does this image show?|[]|A lung.|A lung.||[f.jpg]"},
		"vqa.jsonl":        {`{"image": "f.jpg", "question": "Is it?", "answer": "No."}`, "choice|Is it?|[{A yes} {B no}]|B|||[f.jpg]"},
		"chexpert.csv": {
			"path_to_image,report,section_findings,section_impression\nf.jpg,NARRATIVE: all of it,Clear.,Normal.",
			"report|Write the radiology report for this study.|[]|Findings: Clear. Impression: Normal.|||[f.jpg]",
		},
		"steps.jsonl": {`{"question": "Do this:\nA. wash\nB. cut\nThen what?", "answer": "Suture"}`, "open|Do this:\nA. wash\nB. cut\nThen what?|[]|Suture|||[]"},
	} {
		rows, log, err := preview(t, source.New(string(save(t, t.TempDir(), name, c.text))))
		var got string
		for _, r := range rows {
			got += fmt.Sprintf("%s|%s|%v|%s|%s|%s|%v", r.Kind, r.Question, r.Options, r.Answer, r.Description, r.Reasoning, r.Images)
		}
		if got != c.want {
			t.Errorf("%s: got %q, %s%v", name, got, log, err)
		}
	}
}

func TestResponsesHaveIDsByModel(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "big.jsonl", `{"question": "q", "answer": "x", "response": "x", "seconds": 2}`)
	save(t, dir, "small.jsonl", `{"question": "q", "answer": "x", "response": "", "seconds": 1}`)
	rows, _, err := readAll(t, *source.New(dir))
	if len(rows) != 2 || rows[0].ID != rows[1].ID || rows[0].Model != "big" || rows[0].Response != "x" || rows[1].Model != "small" {
		t.Errorf("got %+v, %v", rows, err)
	}
	save(t, dir, "z.jsonl", `{"question": "q", "answer": "x"}`)
	if _, _, err := readAll(t, *source.New(dir)); err == nil || !strings.Contains(err.Error(), `z.jsonl: it has no column "model", which big.jsonl has`) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAGraphIsTakenForOne(t *testing.T) {
	rows, _, err := read(t, "q.csv", "question,answer,nodes,model\nq,x,3,Somatom")
	if len(rows) != 1 || rows[0].Added != nil || string(rows[0].Meta) != `{"model":"Somatom","nodes":"3"}` {
		t.Errorf("got %+v, %v", rows, err)
	}
	const graph = `{"question": "q%d", "answer": "x", "nodes": [{"id": 0, "text": "n"}], "edges": [{"from": 0, "to": %[1]d}]}` + "\n"
	rows, drops, err := read(t, "q.jsonl", fmt.Sprintf(graph, 0)+fmt.Sprintf(graph, 1))
	if len(rows) != 1 || rows[0].Nodes[0].Text != "n" || len(drops) != 1 || !strings.Contains(drops[0], "an edge names a node") {
		t.Errorf("got %+v, %q, %v", rows, drops, err)
	}
}
