//go:build slow

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/share/s3test"
)

// opened is what oracle/shared_results.py finds with one reader.
type opened struct {
	Reader string
	IDs    []string
	Images []string // their sizes
}

func sharingOracle(t *testing.T) (python, script string) {
	script, err := filepath.Abs("../../oracle/shared_results.py")
	modeltest.Must(t, err)
	if python = os.Getenv("PF_PYTHON"); python == "" {
		t.Skip("set PF_PYTHON to a Python that has oracle/requirements.txt")
	}
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_DATASETS_CACHE", t.TempDir())
	return python, script
}

func taughtWard(t *testing.T) classroom {
	c := newWard(t)
	t.Setenv("WARD_KEY", "none")
	c.pf("run", "p.hcl", "--var", "url="+wardTeacher(t).URL)
	return c
}

func TestSharingThroughS3(t *testing.T) {
	python, script := sharingOracle(t)
	endpoint := s3test.Start(t, "../..")
	c := taughtWard(t)
	const place = "s3://" + s3test.Bucket + "/ward 7/traces"
	show := func(dir string) string { return string(c.pf("show", dir, "--json")) }
	pull := func() string { c.pf("pull", place, "pulled"); return show("pulled") }
	c.pf("push", "out/sieve.s", "first")
	c.pf("push", "out/edges.s", "second")
	first, second := show("first"), show("second")

	c.pf("push", "out/sieve.s", place, "--with-replies")
	holdsText(t, "pushing again", string(c.pf("push", "out/sieve.s", place, "--with-replies")), true, "sent 0 of")
	for _, cut := range []struct {
		when   string
		at     func(*http.Request) bool
		signal os.Signal
	}{
		{"sending", func(r *http.Request) bool { return r.Method == http.MethodPut && r.ContentLength > 1000 }, os.Interrupt},
		{"its last step", func(r *http.Request) bool {
			return strings.Contains(r.URL.Path, "/data/train-0") && r.Method == http.MethodPut
		}, os.Kill},
	} {
		c.cutOff(endpoint, cut.at, cut.signal, "push", "out/edges.s", place)
		if pull() != first {
			t.Fatalf("cut off in %s, a push did not leave the earlier version", cut.when)
		}
	}

	var pushes sync.WaitGroup // which also wait for the killed one's lock
	for _, dir := range []string{"out/sieve.s", "out/edges.s", "out/sieve.s"} {
		pushes.Go(func() {
			if said, err := c.command("push", dir, place).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, said)
			}
		})
	}
	pushes.Wait()
	if got := pull(); got != first && got != second {
		t.Errorf("pushes at once left %s", got)
	}

	c.pf("push", "out/sieve.s", place, "--with-replies")
	pull()
	c.write("theirs.hcl", fmt.Sprintf(`source "s" { path = %q }`, place))
	c.pf("run", "theirs.hcl", "--out", "theirs", "--store", "their-store")
	c.pf("export", "theirs/source.s", "theirs.jsonl", "--store", "their-store")
	if c.pf("export", "pulled", "pulled.jsonl"); c.read("theirs.jsonl") != c.read("pulled.jsonl") {
		t.Errorf("a source on S3 gives %s", c.read("theirs.jsonl"))
	}

	var ids []string
	for _, row := range decodeAll[struct{ ID string }](t, []byte(first)) {
		ids = append(ids, row.ID)
	}
	found := output[opened](t, nil, python, script, "read", filepath.Join(c.dir, "pulled"), strings.TrimPrefix(place, "s3://"))
	for _, o := range found {
		if !slices.Equal(o.IDs, ids) || len(o.Images) != wardImages || !slices.Equal(o.Images, found[0].Images) {
			t.Errorf("%+v", o)
		}
	}
	if len(found) != 5 {
		t.Errorf("%d readers opened it", len(found))
	}

	t.Setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
	said, _ := c.command("pull", place, "pulled").CombinedOutput()
	holdsText(t, "with a wrong key", string(said), true, "the server says SignatureDoesNotMatch")
}

// cutOff runs pf through a proxy, and signals it in place of passing on some request.
func (c classroom) cutOff(endpoint string, at func(*http.Request) bool, signal os.Signal, args ...string) {
	target, err := url.Parse(endpoint)
	modeltest.Must(c.t, err)
	var running atomic.Pointer[os.Process]
	var signalled sync.Once
	ended := make(chan struct{})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !at(r) {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
			return
		}
		signalled.Do(func() { _ = running.Load().Signal(signal) })
		<-ended
	}))
	defer proxy.Close()
	defer close(ended)
	var said bytes.Buffer
	command := c.command(args...)
	command.Env, command.Stderr = append(os.Environ(), "AWS_ENDPOINT_URL="+proxy.URL), &said
	modeltest.Must(c.t, command.Start())
	running.Store(command.Process)
	if command.Wait() == nil || signal == os.Interrupt && !strings.Contains(said.String(), "interrupted") {
		c.t.Fatalf("pf %s was not cut off: %s", args, &said)
	}
}

func TestTRLTakesExportsAndTheManualsReward(t *testing.T) {
	python, script := sharingOracle(t)
	c := taughtWard(t)
	models, err := filepath.Abs("../../internal/model/testdata")
	modeltest.Must(t, err)
	modeltest.Must(t, os.CopyFS(filepath.Join(c.dir, "out/sft.cold_start"), os.DirFS(filepath.Join(models, "qwen3"))))
	c.pf("export", "out/sieve.s", "seen.jsonl", "--format", "trl-sft")
	c.pf("run", "p.hcl", "--var", "url="+wardTeacher(t).URL, "--limit", "2")
	c.pf("export", "out/trial/prune.s", "prompts.jsonl")
	c.pf("export", "out/trial/unfold.s", "traces.jsonl", "--format", "trl-sft")

	type trained struct {
		Steps   int
		Rewards []float64 // of the rows' own traces
		Images  int       // that TRL's collator showed a vision model
	}
	got := output[trained](t, nil, python, script, "train", c.dir, filepath.Join(models, "qwen2_5_vl"))[0]
	if got.Steps != 1 || !slices.Equal(got.Rewards, []float64{2, 2}) || got.Images != wardImages {
		t.Errorf("%+v", got)
	}
}
