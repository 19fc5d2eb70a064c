package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

func TestNoticesCoverWhatIsLinkedAndNoMore(t *testing.T) {
	notices, err := platform(runtime.GOOS + "/" + runtime.GOARCH).notices("../pf")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"== golang.org/x/sys@": true, "Mozilla Public License": true, "/NOTICE.txt\n": true, "/internal/snapref/LICENSE\n": true,
		"== github.com/chromedp/": false, "/pkg/mod/": false,
	} {
		if bytes.Contains(notices, []byte(text)) != want {
			t.Errorf("holding %q should be %v", text, want)
		}
	}
}

func TestTarUnpacksAProgramThatRuns(t *testing.T) {
	dir := t.TempDir()
	archive, err := pack("pf-1", map[string][]byte{executable: []byte("#!/bin/sh\necho ran"), "docs/a.md": []byte("a")})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "a.tar.gz"), archive, 0o666); err != nil {
		t.Fatal(err)
	}
	shell := exec.CommandContext(t.Context(), "sh", "-c", "tar -xzf a.tar.gz && pf-1/pf && cat pf-1/docs/a.md")
	shell.Dir = dir
	if said, err := shell.CombinedOutput(); err != nil || string(said) != "ran\na" {
		t.Errorf("%v: %q", err, said)
	}
}
