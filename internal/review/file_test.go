package review

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sourcegraph/conc"

	"pathfinder/reasoning"
)

func verdict(reviewer string, consistent bool) Answer {
	return Answer{Reviewer: reviewer, Protocol: Quality, Subject: Subject{1}, Marks: Marks{
		Factuality: new(true), Consistency: &consistent, Justification: new(true), Note: "é\n\"",
	}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestASubjectNeverChanges(t *testing.T) {
	// printf '1:Q1:T;1:i;1:A1:x;' | sha256sum
	const want = "f1f38aa9befc5fbc166d2e5c34453a329524b75a210290da3398e7812703ed6d"
	if got := fmt.Sprintf("%x", SubjectOf("Q", []reasoning.Option{{Label: "A", Text: "x"}}, []string{"i"}, "T")); got != want {
		t.Errorf("got %s", got)
	}
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	var writers conc.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			if err := Append(path, verdict(fmt.Sprint(i), true)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if all, err := Read(path); len(all[Key{Quality, Subject{1}}]) != 16 {
		t.Errorf("got %v, %v", all, err)
	}
}

func TestALineTornAnywhereCostsNoOther(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	must(t, Append(path, verdict("first", true)))
	line, _ := os.ReadFile(path)
	for cut := range line {
		for _, tail := range []string{"", "\x00\x00"} {
			must(t, os.WriteFile(path, slices.Concat(line, line[:cut], []byte(tail)), 0o666))
			if cut%16 == 1 && tail == "" {
				must(t, Append(path, verdict("second", false)))
			}
			all, err := Read(path)
			must(t, err)
			if key := (Key{Quality, Subject{1}}); all.By("first", key) == nil || (all.By("second", key) != nil) != (cut%16 == 1 && tail == "") {
				t.Fatalf("cut at %d: got %v", cut, all)
			}
		}
	}
}

func TestAReviewersLastWordStands(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	for _, c := range []struct {
		Answer
		failed string
	}{{verdict("a", false), "consistency"}, {verdict("b", true), "consistency"}, {verdict("a", true), ""}} {
		must(t, Append(path, c.Answer))
		if all, err := Read(path); strings.Join(all.Failed(Subject{1}), " ") != c.failed {
			t.Errorf("got %v, %v", all, err)
		}
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	must(t, Append(path, verdict("a", true)))
	line, _ := os.ReadFile(path)
	for bad, want := range map[string]string{
		`{"format": 2, "subject": 7}`: "line 2: it has format 2",
		"<<<<<<< HEAD":                "line 2: invalid character",
		strings.Replace(string(line), `"consistency":true,`, "", 1): "line 2: factuality, consistency and justification each need",
	} {
		must(t, os.WriteFile(path, []byte("\ufeff"+strings.TrimSpace(string(line))+"\r\n"+bad), 0o666))
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
