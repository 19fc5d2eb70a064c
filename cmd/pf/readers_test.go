//go:build slow

package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// With one shard, an eval's folder has more of every other kind of file.
func TestOtherToolsOpenAnEval(t *testing.T) {
	l := lab{t, t.TempDir()}
	l.write("p.hcl", "source \"a\" { path = \"a.csv\" }\neval \"a\" { input = source.a }\n")
	l.write("a.csv", "question,A,B,answer,response\nWhich?,this,that,A,B\n")
	l.finish()
	python := exec.Command(cmp.Or(os.Getenv("PF_PYTHON"), "python3"), "../../oracle/readers_say.py", filepath.Join(l.dir, "out", "eval.a"))
	python.Env, python.Stderr = append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_HOME="+t.TempDir()), os.Stderr
	if rows, err := python.Output(); string(rows) != "1 1 1\n" {
		t.Errorf("they find %q rows: %v", rows, err)
	}
}
