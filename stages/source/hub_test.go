package source_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pathfinder/internal/dataset"
	"pathfinder/stages/source"
)

const token = "hf_canary"

var commits = map[string]string{"main": strings.Repeat("a", 40), "refs/convert/parquet": strings.Repeat("b", 40)}

// fakeHub has one gated data set, org/set, whose files lie on another server.
type fakeHub struct {
	*httptest.Server
	mu         sync.Mutex // guards both
	downloaded []string
	cut        string // the next download of this file ends halfway
}

func serveHub(t *testing.T, byRevision map[string]map[string]string) *fakeHub {
	h, byCommit := &fakeHub{}, map[string]map[string]string{}
	for revision, files := range byRevision {
		byCommit[commits[revision]] = files
	}
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token followed a redirect")
		}
		commit, name, _ := strings.Cut(r.URL.Path[1:], "/")
		content := byCommit[commit][name]
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.downloaded = append(h.downloaded, strings.TrimSpace(name+" "+r.Header.Get("Range"))); h.cut == name {
			h.cut = ""
			w.Header().Set("Content-Length", strconv.Itoa(len(content)))
			fmt.Fprint(w, content[:10])
			return
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}))
	refuse := func(w http.ResponseWriter, status int, code string) {
		w.Header().Set("X-Error-Code", code)
		w.WriteHeader(status)
	}
	atCommit := func(serve func(w http.ResponseWriter, r *http.Request, commit string)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			switch commit := r.PathValue("revision"); {
			case r.Header.Get("Authorization") != "Bearer "+token:
				refuse(w, http.StatusUnauthorized, "GatedRepo")
			case byCommit[commit] != nil:
				serve(w, r, commit)
			case byRevision[commit] != nil:
				serve(w, r, commits[commit])
			default:
				refuse(w, http.StatusNotFound, "RevisionNotFound")
			}
		}
	}
	routes := http.NewServeMux()
	routes.Handle("/datasets/org/set/resolve/{revision}/{name...}", atCommit(func(w http.ResponseWriter, r *http.Request, commit string) {
		content, ok := byCommit[commit][r.PathValue("name")]
		if !ok {
			refuse(w, http.StatusNotFound, "EntryNotFound")
			return
		}
		w.Header().Set("X-Repo-Commit", commit)
		w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))))
		w.Header().Set("X-Linked-Size", strconv.Itoa(len(content)))
		http.Redirect(w, r, storage.URL+"/"+commit+"/"+r.PathValue("name"), http.StatusFound)
	}))
	routes.Handle("/api/datasets/org/set/tree/{revision}", atCommit(func(w http.ResponseWriter, r *http.Request, commit string) {
		names := slices.Sorted(maps.Keys(byCommit[commit])) // a page each
		page, _ := strconv.Atoi(r.FormValue("cursor"))
		if page+1 < len(names) {
			w.Header().Set("Link", fmt.Sprintf(`<%s%s?recursive=true&cursor=%d>; rel="next"`, h.URL, r.URL.EscapedPath(), page+1))
		}
		_ = json.NewEncoder(w).Encode([]map[string]any{
			{"type": "directory", "path": "data"}, {"type": "file", "path": names[page], "size": len(byCommit[commit][names[page]])},
		})
	}))
	h.Server = httptest.NewServer(routes)
	t.Cleanup(h.Close)
	t.Cleanup(storage.Close)
	for name, value := range map[string]string{"HF_ENDPOINT": h.URL, "HF_HOME": t.TempDir(), "HF_TOKEN": token, "HF_HUB_CACHE": "", "HF_HUB_OFFLINE": ""} {
		t.Setenv(name, value)
	}
	return h
}

func asking(question string) string { return fmt.Sprintf(`{"question": %q, "answer": "x"}`, question) }

func TestHubConfigsSplitsAndRevisions(t *testing.T) {
	const card = `---
license: mit
configs:
- config_name: en
  data_files:
  - {split: train, path: "en/a*"}
  - {split: validation, path: [en/b.jsonl]}
- config_name: zh
  data_files: zh.jsonl
---
# A set`
	serveHub(t, map[string]map[string]string{
		"main": {"README.md": card, "en/a1.jsonl": asking("a1"), "en/a2.jsonl": asking("a2"), "en/b.jsonl": asking("b"), "zh.jsonl": asking("zh")},
		"refs/convert/parquet": {
			"en/test/0000.parquet": tableAsking("converted"), "en/partial-train/0000.parquet": tableAsking("start"),
		},
	})
	for _, c := range []struct{ path, configs, split, revision, want string }{
		{"", "en", "train", "", "a1;a2;"},
		{"", "en", "dev", "", "b;"},
		{"", "zh", "", "", "zh;"},
		{"", "zh en", "train", commits["main"], "zh;a1;a2;"},
		{"/en/*2.jsonl", "", "", "", "a2;"},
		{"@refs/convert/parquet", "", "test", "", "converted;"},
		{"", "en", "train", "refs/convert/parquet", "only the start of this split"},
		{"", "", "train", "", "it has the configs en, zh: set config"},
		{"", "en", "", "", "it has the splits train, validation: set split"},
		{"", "en", "test", "", `it has no split "test", only train, validation`},
		{"", "fr", "", "", `it has no config "fr"`},
		{"/absent.json", "", "", "", "there is no file hf://datasets/org/set/absent.json"},
		{"", "", "", "v9", `no branch, tag or commit "v9"`},
	} {
		s := source.New("hf://datasets/org/set" + c.path)
		if s.Split, s.Revision = c.split, c.revision; c.configs != "" {
			s.Config = strings.Fields(c.configs)
		}
		got, _, facts, err := run(t, s)
		if err == nil && (got != c.want || len(facts["commit"]) != 40) || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %q, %v, %v", c, got, facts, err)
		}
	}
}

func TestHubImagesResumingAndTheCache(t *testing.T) {
	h := serveHub(t, map[string]map[string]string{"main": {
		"test.csv": "question,answer,image\nloose,x,1.png\nzipped,x,2.png", "train.csv": "question,answer\nq,x",
		"images/1.png": drawing(1), "a.zip": zipped(map[string]string{"imgs/2.png": drawing(2)}), "b.zip": "unneeded",
	}})
	read := func() (string, error) {
		s := source.New("hf://datasets/org/set")
		s.Split = "test"
		got, _, _, err := run(t, s)
		return got, err
	}
	t.Setenv("HF_TOKEN", "")
	if _, err := read(); err == nil || !strings.Contains(err.Error(), "it is gated: accept its terms at https://huggingface.co/datasets/org/set") {
		t.Errorf("with no token: %v", err)
	}
	t.Setenv("HF_TOKEN", token)
	h.cut = "test.csv"
	const want = "loose 1;zipped 2;"
	got, err := read()
	if slices.Sort(h.downloaded); got != want || !slices.Equal(h.downloaded, []string{"a.zip", "images/1.png", "test.csv", "test.csv bytes=10-"}) {
		t.Errorf("got %q, %v, by downloading %q", got, err, h.downloaded)
	}
	h.Close()
	if got, err := read(); got != want {
		t.Errorf("with the Hub down: %q, %v", got, err)
	}
}

func tableAsking(question string) string {
	type row struct {
		Question string `json:"question"`
		Answer   string `json:"answer"`
	}
	return string(must(dataset.Marshal(dataset.Encode([]row{{question, "x"}}))))
}
