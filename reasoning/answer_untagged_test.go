package reasoning

import (
	"os"
	"strings"
	"testing"
)

// Each line of a file is a label, or "-" for none, and a model-written response.
// A label with a "?" may also be left unread.
func TestReadEveryForm(t *testing.T) {
	escapes := strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\u00a0`, "\u00a0")
	for file, texts := range map[string][]string{
		"testdata/yes_or_no.txt": {"yes", "no"},
		"testdata/ten_options.txt": {
			"Acute pancreatitis", "Cholecystitis", "Peptic ulcer disease", "Aortic dissection", "Mesenteric ischemia",
			"Renal colic", "Appendicitis", "Hepatitis A", "Inferior myocardial infarction", "None of the above",
		},
	} {
		var options []Option
		for i, text := range texts {
			options = append(options, Option{string(rune('A' + i)), text})
		}
		cases, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(cases)) {
			label, response, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "|")
			want, optional := strings.CutSuffix(strings.Trim(label, "-"), "?")
			forms := []string{response}
			if !strings.Contains(response, "<") {
				forms = append(forms, "<answer>"+response+"</answer>")
			}
			for _, form := range forms {
				if got := predicted(Choice, options, escapes.Replace(form)); got != want && (got != "" || !optional) {
					t.Errorf("%q is read as %q, want %q", form, got, want)
				}
			}
		}
	}
}
