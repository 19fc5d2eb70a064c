package scorecard

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestANameStaysTextInEveryFormat(t *testing.T) {
	const name = "=1+1 |<b>_50%\\x&\n\x1b肺"
	s := New(0, 0)
	s.Models, s.Benchmarks, s.Metrics = []string{name}, []string{"test"}, []Metric{{Name: "accuracy", Percent: true}}
	s.Results = []Result{{Model: name, Rows: 1, Metrics: map[string]Estimate{"accuracy": {Mean: -0.5, Rows: 1, Method: "none"}}}}
	files := s.Files()
	for file, want := range map[string]string{
		"tables.md":  `| =1+1 \|&lt;b&gt;\_50%\\x&amp;  肺 | 1 | -50.0% | 0.0% |`,
		"scores.tex": `=1+1 \textbar{}\textless{}b\textgreater{}\_50\%\textbackslash{}x\&  肺 & 1 & -50.0\% & 0.0\% \\`,
		"scores.csv": `"'` + name + `",test,,,accuracy,1,-0.5,`,
	} {
		if got := string(files[Folder+file]); !strings.Contains(got, "\n"+want) {
			t.Errorf("%s is\n%s\nwithout\n%s", file, got, want)
		}
	}
	if !strings.HasPrefix(string(files[Folder+"scores.csv"]), "\uFEFF") {
		t.Error("Excel would misread the CSV")
	}
	if got := s.Terminal()[1][0]; strings.ContainsAny(got, "\n\x1b") {
		t.Errorf("the terminal gets %q", got)
	}
}

func TestANewerSummaryIsRefused(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, File), []byte(`{"format": 2, "models": 3}`), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), "has format 2") {
		t.Error(err)
	}
}
