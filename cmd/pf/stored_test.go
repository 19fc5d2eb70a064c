package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"pathfinder/internal/dataset"
	"pathfinder/internal/model/modeltest"
)

// The fixture is a user's folder as an earlier pf left it: see its p.hcl. It is never
// made again, since it stands for what users have. A new format adds another.
const (
	storedFixture = "testdata/stored/format-1.zip"
	storedHash    = "6386f124524ffd430639c9b49bb4908decd82feb6878e470bb8d424ce1ea9d02"
	storedTeacher = "127.0.0.1:18473" // replies are kept under their endpoint
)

// To raise a stage's Version gives up its results on purpose. With this variable set, pf
// has the fixture's versions, so that nothing else gives them up unnoticed.
func init() {
	if os.Getenv("STORED_VERSIONS") == "" {
		return
	}
	then := map[string]int{"llm": 1, "source": 5, "extract": 2, "edges": 2, "prune": 2, "unfold": 2, "review": 1, "sft": 2, "predict": 2, "eval": 5}
	for i := range kinds {
		kinds[i].Version = then[kinds[i].Name]
	}
}

func TestWhatAnEarlierReleaseStored(t *testing.T) {
	data, err := dataset.ReadVerified(storedFixture, storedHash)
	modeltest.Must(t, err)
	fixture, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	modeltest.Must(t, err)

	// The endpoint still has the fixture's batch, and sells nothing.
	routes := http.NewServeMux()
	routes.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		data, err := fs.ReadFile(fixture, "endpoint"+r.URL.Path)
		if err != nil {
			t.Error(err)
		}
		_, _ = w.Write(data)
	})
	routes.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("something is paid for again, at %s", r.URL.Path)
		w.WriteHeader(http.StatusPaymentRequired)
	})
	server := &httptest.Server{Listener: listenInTurn(t, storedTeacher), Config: &http.Server{Handler: routes}}
	server.Start()
	t.Cleanup(server.Close)

	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/stored",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "poke": poke, "digest": digest, "samelosses": sameLosses},
		Setup:               func(env *testscript.Env) error { return os.CopyFS(env.WorkDir, fixture) },
	})
}

// listenInTurn waits for the same test in another checkout.
func listenInTurn(t *testing.T, address string) net.Listener {
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if listener, err := net.Listen("tcp", address); err == nil || time.Since(start) > time.Minute {
			modeltest.Must(t, err)
			return listener
		}
	}
}

// poke sets a byte, which a negative offset counts from the end: poke FILE OFFSET VALUE
func poke(ts *testscript.TestScript, _ bool, args []string) {
	data := []byte(ts.ReadFile(args[0]))
	offset, err := strconv.Atoi(args[1])
	ts.Check(err)
	value, err := strconv.ParseUint(args[2], 10, 8)
	ts.Check(err)
	data[(offset+len(data))%len(data)] = byte(value)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o666))
}

// digest prints the hash of each file in some folders.
func digest(ts *testscript.TestScript, _ bool, folders []string) {
	for _, folder := range folders {
		files := os.DirFS(ts.MkAbs(folder))
		ts.Check(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				fmt.Fprintf(ts.Stdout(), "%x %s/%s\n", sha256.Sum256([]byte(ts.ReadFile(folder+"/"+name))), folder, name)
			}
			return err
		}))
	}
}

// sameLosses compares two trainings' logs, but for what instruction sets round differently.
func sameLosses(ts *testscript.TestScript, _ bool, files []string) {
	var losses [2][]float64
	for i := range losses {
		for line := range strings.Lines(ts.ReadFile(files[i])) {
			var step struct{ Loss float64 }
			ts.Check(json.Unmarshal([]byte(line), &step))
			losses[i] = append(losses[i], step.Loss)
		}
	}
	if !slices.EqualFunc(losses[0], losses[1], func(a, b float64) bool { return math.Abs(a-b) < 1e-3 }) {
		ts.Fatalf("the losses are\n%v, not\n%v", losses[0], losses[1])
	}
}
