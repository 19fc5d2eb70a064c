package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pathfinder/internal/model/modeltest"
)

// closedPort stands for a machine with no network: every service is sent there.
const closedPort = "http://127.0.0.1:1"

func TestBadInput(t *testing.T) {
	models, err := filepath.Abs("../../internal/model/testdata")
	modeltest.Must(t, err)
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const config = `{"model_type": "mamba"}`
		if path.Base(r.URL.Path) != "config.json" {
			t.Errorf("%s is fetched of a model that cannot be run", r.URL.Path)
		}
		w.Header().Set("X-Repo-Commit", strings.Repeat("b", 40))
		w.Header().Set("ETag", fmt.Sprintf("%x", sha256.Sum256([]byte(config))))
		fmt.Fprint(w, config)
	}))
	t.Cleanup(hub.Close)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/bad",
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "digest": digest, "cut": cut},
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "MODELS="+models, "TEACHER="+steadyTeacher(t), "HUB="+hub.URL, "CLOSED="+closedPort,
				"HF_ENDPOINT="+closedPort, "HF_HUB_CACHE="+filepath.Join(env.WorkDir, "cache"),
				"AWS_ENDPOINT_URL="+closedPort, "AWS_EC2_METADATA_DISABLED=true", "AWS_MAX_ATTEMPTS=1", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test")
			return os.Chmod(filepath.Dir(env.WorkDir), 0o755) // for a pf that has given up its privileges
		},
	})
}

// cut keeps the first half of a file.
func cut(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))/2)))
}

// Root may write anywhere. With this variable set, pf gives that up before it starts.
func init() {
	const nobody = 65534
	if os.Getenv("UNPRIVILEGED") == "" || os.Getuid() != 0 {
		return
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(nobody), syscall.Setuid(nobody)); err != nil {
		panic(err)
	}
}
