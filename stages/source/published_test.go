package source_test

import (
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
	"pathfinder/stages/source"
)

func published(t *testing.T, name string) string {
	const data = "../../../shared/data"
	if _, err := os.Stat(data); err != nil {
		t.Skip("the published data sets are not in ../shared/data")
	}
	return filepath.Join(data, name)
}

// gold lists a field of each row of a glob's JSON files, read by other means than ours.
func gold(pattern, field string) (values []string) {
	for _, path := range must(filepath.Glob(pattern)) {
		text := string(must(os.ReadFile(path)))
		rows := gjson.Parse(text)
		if !gjson.Valid(text) {
			rows = gjson.Get(text, "..@this")
		}
		for _, row := range rows.ForEach {
			values = append(values, strings.TrimSpace(row.Get(field).String()))
		}
	}
	return values
}

func TestPublishedFiles(t *testing.T) {
	for name, want := range map[string]struct {
		rows, explained int
		answer          string // the field that has the right option's label or text
	}{
		"pubmedqa/ori_pqal.json":                        {793, 793, "final_decision"},
		"medmcqa/dev.json":                              {3338, 1779, ""},
		"medqa/4_options/phrases_no_exclude_test.jsonl": {1026, 0, "answer"},
		"medqa/test.jsonl":                              {345, 0, "answer"},
		"mmlu/test/*.csv":                               {867, 0, ""},
		"mmlu/with_header/*.csv":                        {623, 0, ""},
		"mmlu_pro_health/test.jsonl":                    {634, 0, "answer_idx"},
		"medbullets/medbullets_op4.csv":                 {242, 242, ""},
		"medbullets/medbullets_op5.csv":                 {242, 242, ""},
		"medbullets/medbullets_op5.json":                {76, 76, ""},
		"medxpertqa/medxpertqa_*.jsonl":                 {190 + 462, 0, "label.0"},
		"medxpertqa/MedXpertQA_test.jsonl":              {562, 0, "label"},
		"medagentsbench/*/test_hard.jsonl":              {81 + 81 + 63 + 79 + 73 + 84, 73 + 84, ""},
		"medical_o1/demo_data.json":                     {149, 149, "Ground-True Answer"},
		"vqa_rad/VQA_RAD Dataset Public.json":           {1789, 0, "answer"},
		"vqa_rad/t*set.json":                            {2448 + 360, 0, "answer"},
		"slake/*.json":                                  {1691 + 1239, 0, ""},
		"pathvqa/QA_pairs_vb.json":                      {1045, 0, "Answers"},
		"pmc_vqa_nota/*.json":                           {382, 0, "answer"},
		"omnimedvqa/MRI*.json":                          {716, 0, "answer"},
		"omnimedvqa/Disease*.json":                      {452, 0, ""},
		"iu_xray/annotation.json":                       {1677 + 236 + 468, 0, ""},
		"iu_xray/test.json":                             {236, 0, ""},
		"model_outputs/mmlu_pro/*.json":                 {546, 0, "answer"},
		"model_outputs/medxpertqa_mistral_small/*":      {151, 0, "label.0"},
		"model_outputs/mmmu_qwen_vl/*/output.json":      {117, 0, "answer"},
		"parquet/deepeyes_mini_10.parquet":              {10, 0, ""},
	} {
		s := source.New(published(t, name))
		s.Images = false
		rows, log, err := preview(t, s)
		explained := len(slices.DeleteFunc(slices.Clone(rows), func(r source.Row) bool { return r.Reasoning == "" }))
		if len(rows) != want.rows || explained != want.explained || log != "" || err != nil {
			t.Errorf("%s: %d rows, %d explained, %.200s%v", name, len(rows), explained, log, err)
			continue
		}
		var answers []string
		if want.answer != "" {
			answers = gold(string(s.Path), want.answer)
		}
		for i, r := range rows {
			named := func(o reasoning.Option) bool { return o.Label == r.Answer && strings.EqualFold(o.Text, answers[i]) }
			if answers != nil && r.Answer != answers[i] && !slices.ContainsFunc(r.Options, named) {
				t.Errorf("%s: %s has the answer %s of %v, not %s", name, r.ID, r.Answer, r.Options, answers[i])
			}
			if strings.HasPrefix(name, "model_outputs") && r.Model == "" || strings.Contains(r.Question, "Answer Choices:") {
				t.Errorf("%s: %+v", name, r)
			}
			// The question and the options are all the text that a policy sees.
			if seen := fmt.Sprint(r.Question, r.Options); len(r.Reasoning) > 150 && strings.Contains(seen, r.Reasoning) {
				t.Errorf("%s: %s shows its reasoning", name, r.ID)
			}
		}
	}
}

func TestPublishedTraps(t *testing.T) {
	first := func(name string) string {
		s := source.New(published(t, name))
		rows, _, _ := preview(t, s)
		return fmt.Sprintln(rows[0].ID, rows[0].Question, rows[0].Options, rows[0].Answer, len(rows[0].Images))
	}
	abstract := gold(published(t, "pubmedqa/ori_pqal.json"), "CONTEXTS.1")[0]
	if got := first("pubmedqa/ori_pqal.json"); !strings.HasPrefix(got, "21645374 ") || !strings.Contains(got, abstract+"\n\n") {
		t.Errorf("PubMedQA: %s", got)
	}
	for name, ending := range map[string]string{
		"mmlu/with_header/virology_test.csv":     "] B 0\n",
		"mmlu/test/anatomy_test.csv":             "] A 0\n",
		"medxpertqa/medxpertqa_mm_input.jsonl":   "] D 2\n",
		"omnimedvqa/Disease Diagnosis_test.json": "? [{A Melanoma} {B Ringworm} {C Eczema} {D Hives}] A 1\n",
		"pmc_vqa_nota/pmc_vqa_nota1K.json":       "{B None of the above} {C X-ray} {D Ultrasound scan}] B 1\n",
	} {
		if got := first(name); !strings.HasSuffix(got, ending) {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestParquetFromOtherWriters(t *testing.T) {
	for _, path := range must(filepath.Glob(published(t, "parquet/parquet-testing/*.parquet"))) {
		var got [][]string
		err := source.New(path).Preview(t.Context(), false, io.Discard, func(row dataset.Object) bool {
			cells := make([]string, len(row))
			for i, m := range row {
				cells[i] = gjson.ParseBytes(dataset.AppendJSON(nil, m.Value)).String()
			}
			got = append(got, cells)
			return true
		})
		if strings.Contains(path, "hadoop_lz4") {
			if err == nil || !strings.Contains(err.Error(), "LZ4") {
				t.Errorf("%s: %v", path, err)
			}
			continue
		}
		if err != nil || len(got) == 0 {
			t.Errorf("%s: %d rows, %v", path, len(got), err)
		}
		if expected, err := os.ReadFile(strings.TrimSuffix(path, ".parquet") + "_expect.csv"); err == nil {
			if want := must(csv.NewReader(strings.NewReader(string(expected))).ReadAll())[1:]; !slices.EqualFunc(got, want, slices.Equal) {
				t.Errorf("%s: got %q, not %q", path, got[0], want[0])
			}
		}
	}
}
