package reasoning

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// published is a real response, and the answer that its publisher read in it, if any.
type published struct {
	name, response, read string
	options              []Option
}

const outputs = "data/model_outputs/"

func decodeShared[T any](t *testing.T, pattern string, each func(file string, row T)) {
	t.Helper()
	readShared(t, "data/README.md")
	files, _ := fs.Glob(os.DirFS("../../shared"), outputs+pattern)
	for _, file := range files {
		text := strings.TrimSpace(string(readShared(t, file)))
		if path.Ext(file) == ".jsonl" {
			text = "[" + strings.ReplaceAll(text, "\n", ",") + "]"
		}
		var rows []T
		if err := json.Unmarshal([]byte(text), &rows); err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			each(path.Base(file), row)
		}
	}
}

func mmluPro(t *testing.T) (all []published) {
	decodeShared(t, "mmlu_pro/*.json", func(file string, row struct {
		ID        int `json:"question_id"`
		Options   []string
		Pred      string
		Generated string `json:"generated_text"`
		Output    string `json:"model_outputs"`
	}) {
		model := strings.TrimSuffix(strings.TrimPrefix(file, "model_outputs_"), "_5shots.json")
		p := published{name: fmt.Sprint(model, " ", row.ID), response: row.Generated + row.Output, read: row.Pred}
		for i, text := range row.Options {
			p.options = append(p.options, Option{string(rune('A' + i)), text})
		}
		all = append(all, p)
	})
	return all
}

// medXpertQA returns the second turns, which the publisher read, and the first.
func medXpertQA(t *testing.T) (answers, rationales []published) {
	decodeShared(t, "medxpertqa_mistral_small/*.jsonl", func(_ string, row struct {
		ID, Response string
		Options      []struct{ Letter, Content string }
		Prediction   []string
		Rationale    string `json:"prediction_rationale"`
	}) {
		p := published{name: strings.Replace(row.ID, "-", " ", 1), response: row.Response, read: row.Prediction[0]}
		for _, o := range row.Options {
			p.options = append(p.options, Option{o.Letter, o.Content})
		}
		answers = append(answers, p)
		p.response = row.Rationale
		rationales = append(rationales, p)
	})
	return answers, rationales
}

var plainAnswer = regexp.MustCompile(`(?:^|answer is:?\s*)\(([A-Z])\)`)

func mmmu(t *testing.T) (all []published) {
	decodeShared(t, "mmmu_qwen_vl/*/output.json", func(_ string, row struct {
		ID, Response string
		Options      map[string]string `json:"index2ans"`
	}) {
		id := strings.TrimPrefix(row.ID, "validation_")
		cut := strings.LastIndexByte(id, '_')
		p := published{name: id[:cut] + " " + id[cut+1:], response: row.Response}
		if plain := plainAnswer.FindStringSubmatch(row.Response); plain != nil {
			p.read = plain[1]
		}
		for _, label := range slices.Sorted(maps.Keys(row.Options)) {
			p.options = append(p.options, Option{label, row.Options[label]})
		}
		if p.options != nil {
			all = append(all, p)
		}
	})
	return all
}

// The lists below are model-labelled, from a reading of every response on which
// the reader and the publisher differ.
const (
	// These give no one answer, though their publisher found one: they loop until
	// they are cut off, give two answers, or reject every option.
	answerless = `Meta-Llama-3_1-8B-Instruct: 6072 6104 6176 6223 6239 6310 6317 6562 6583 6640 6647 6660 6756
Mistral-7B-Instruct-v0.2: 6300 6320 6628
Qwen1.5-7B-Chat: 6284 6583
c4ai-command-r-v01: 6320
Text: 132 257 317`

	// In these the publisher read another answer than the one stated, or none.
	misread = `Mistral-7B-Instruct-v0.2: 6385=H 6794=H
Phi-3-mini-4k-instruct: 6036=J 6298=D 6789=E
Qwen1.5-7B-Chat: 6045=A 6174=B 6195=A 6222=J 6225=E 6232=F 6253=H 6332=B 6446=H 6456=D 6485=H 6561=F 6567=D 6579=F 6675=C 6748=C 6751=E 6766=A 6819=F
Text: 339=E`

	// The publisher read only MedXpertQA's second turns. These first turns give no one answer, or another.
	firstTurns = `Text: 45 257 311 317 417 354=E`

	// MMMU's outputs come with no extraction. These are all that do not say "answer is (X)" or open with "(X)".
	mmmuProse = `Basic_Medical_Science: 1=D 2=A 11=A 15=A 18=A 23=D 28
Clinical_Medicine: 3=B 4=C 5=A 6 10=A 11=B 12=A 14=B 16=B 17=D 21=A 22=D 23=C 24=C 25=C 26=A 27=B 28=C 29=A 30=C
Diagnostics_and_Laboratory_Medicine: 1=A 4 5=C 6 7=C 10=C 11 13=B 15=C 16=A 17=A 18=A 19=D 20=E 26 29=B 30=A
Pharmacy: 4=B 11=A 12=B 14=B 18=A 24=A 29=A 30=A
Public_Health: 2=B 13=A 16=B 18=C 22=A 26=C 28`
)

// labels reads such a list. A response with no answer maps to "".
func labels(list string) map[string]string {
	answers := map[string]string{}
	for line := range strings.Lines(list) {
		set, entries, _ := strings.Cut(line, ":")
		for entry := range strings.FieldsSeq(entries) {
			id, answer, _ := strings.Cut(entry, "=")
			answers[set+" "+id] = answer
		}
	}
	return answers
}

// check fails for any answer but the labelled one, and returns how many it leaves unread.
func check(t *testing.T, responses []published, corrections map[string]string) (stated, unread int) {
	t.Helper()
	for _, p := range responses {
		want, corrected := corrections[p.name]
		if !corrected {
			want = p.read
		}
		got := predicted(Choice, p.options, p.response)
		if got != want && got != "" {
			t.Errorf("%s is read as %q, want %q", p.name, got, want)
		}
		if want != "" {
			stated++
		}
		if want != "" && got == "" {
			unread++
			t.Logf("%s is left unread", p.name)
		}
	}
	t.Logf("%d of %d state an answer, and %d are unread", stated, len(responses), unread)
	return stated, unread
}

func TestReaderAgreesWithPublishers(t *testing.T) {
	secondTurns, _ := medXpertQA(t)
	responses, none := append(mmluPro(t), secondTurns...), labels(answerless)
	if stated, unread := check(t, responses, labels(answerless+"\n"+misread)); unread > 0 {
		t.Errorf("%d of %d stated answers are unread", unread, stated)
	}
	extracted, agreed := 0, 0
	for _, p := range responses {
		if _, answerless := none[p.name]; !answerless && p.read != "" {
			extracted++
			if got := predicted(Choice, p.options, p.response); got == p.read {
				agreed++
			}
		}
	}
	t.Logf("agrees on %d of %d", agreed, extracted)
	if extracted < 600 || 100*agreed < 98*extracted {
		t.Error("want 98% of at least 600")
	}
}

// Free prose is read with caution: some answers may be missed, and none invented.
func TestReaderOnFreeProse(t *testing.T) {
	_, rationales := medXpertQA(t)
	if stated, unread := check(t, rationales, labels(firstTurns)); stated < 140 || unread > 6 {
		t.Errorf("MedXpertQA's first turns: %d of %d are unread", unread, stated)
	}
	if stated, unread := check(t, mmmu(t), labels(mmmuProse)); stated < 100 || unread > 12 {
		t.Errorf("MMMU: %d of %d are unread", unread, stated)
	}
}
