package hub

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Error(err)
	}
	return string(content)
}

func write(t *testing.T, content string, path ...string) {
	t.Helper()
	if err := writeFile(filepath.Join(path...), content); err != nil {
		t.Fatal(err)
	}
}

// wantModel gets a model, and checks that its folder holds these files and no others.
func wantModel(t *testing.T, id, commit string, want map[string]string) {
	t.Helper()
	snapshot, err := Model(t.Context(), id, nil)
	if err != nil {
		t.Error(err)
		return
	}
	entries, _ := os.ReadDir(snapshot.Dir)
	got := make(map[string]string)
	for _, entry := range entries {
		got[entry.Name()] = read(t, snapshot.Dir, entry.Name())
	}
	if snapshot.Commit != commit || !maps.Equal(got, want) {
		t.Errorf("got %.30q at %s, want %.30q at %s", got, snapshot.Commit, want, commit)
	}
}

func wantFailure(t *testing.T, id, want string) {
	t.Helper()
	if _, err := Model(t.Context(), id, nil); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func wantRequests(t *testing.T, h *fakeHub, want int) {
	t.Helper()
	if got := len(h.take()); got != want {
		t.Errorf("%d requests, want %d", got, want)
	}
}

func TestOnlyWhatIsNeededLandsInTheStandardLayout(t *testing.T) {
	files := tinyModel()
	files["pytorch_model.bin"], files["README.md"] = "pickle", "card"
	h := serve(t, files)
	wantModel(t, modelID, firstCommit, tinyModel())

	if ref := read(t, h.cacheDir, "refs/main"); ref != firstCommit {
		t.Errorf("refs/main = %q", ref)
	}
	for name, content := range tinyModel() {
		link, err := os.Readlink(filepath.Join(h.cacheDir, "snapshots", firstCommit, name))
		if want := "../../blobs/" + hashOf(name, content); link != want {
			t.Errorf("%s links to %q, %v; want %q", name, link, err, want)
		}
	}
}

func TestShardsFollowTheIndex(t *testing.T) {
	want := tinyModel()
	delete(want, weights)
	want["model.safetensors.index.json"] = `{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}`
	want["1.safetensors"], want["2.safetensors"] = "one", "two"
	files := maps.Clone(want)
	files["consolidated.safetensors"] = "a second copy"
	h := serve(t, files)
	wantModel(t, modelID, firstCommit, want)
	h.take()
	wantModel(t, modelID, firstCommit, want)
	wantRequests(t, h, 1)
}

func TestARerunCostsAtMostOneRequest(t *testing.T) {
	h := serve(t, tinyModel())
	wantModel(t, modelID, firstCommit, tinyModel())
	h.take()
	wantModel(t, modelID, firstCommit, tinyModel())
	wantRequests(t, h, 1)
	wantModel(t, modelID+"@"+firstCommit, firstCommit, tinyModel())
	wantRequests(t, h, 0)
}

func TestCommitDownloadsNothing(t *testing.T) {
	h := serve(t, tinyModel())
	h.change(func() { h.refs["refs/pr/1"] = firstCommit })
	if commit, err := Commit(t.Context(), modelID+"@refs/pr/1"); commit != firstCommit {
		t.Errorf("Commit = %q, %v", commit, err)
	}
	wantRequests(t, h, 1)
	if exists(h.cacheDir) {
		t.Error("Commit wrote to the cache")
	}
}

func TestAnUpdateReusesBlobsAndSparesTheOldModelUntilItIsDone(t *testing.T) {
	h := serve(t, tinyModel())
	wantModel(t, modelID, firstCommit, tinyModel())
	newer := tinyModel()
	newer["chat_template.jinja"] = "newer"
	h.change(func() { h.refs["main"], h.commits[secondCommit] = secondCommit, newer })

	h.intercept(1, http.MethodHead, weights, func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusForbidden, "") })
	wantFailure(t, modelID, "answered 403 Forbidden for model.safetensors")
	t.Setenv("HF_HUB_OFFLINE", "1")
	wantModel(t, modelID, firstCommit, tinyModel())

	t.Setenv("HF_HUB_OFFLINE", "0")
	h.storage.Close()
	wantModel(t, modelID, secondCommit, newer)
}

func TestOfflineModeSendsNothing(t *testing.T) {
	h := serve(t, tinyModel())
	wantModel(t, modelID, firstCommit, tinyModel())
	h.take()
	t.Setenv("HF_HUB_OFFLINE", "yes")
	wantModel(t, modelID, firstCommit, tinyModel())
	wantFailure(t, "org/other", "not in the cache, and HF_HUB_OFFLINE is set")
	if err := os.Remove(filepath.Join(h.cacheDir, "blobs", hashOf(weights, tinyModel()[weights]))); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, modelID, "not in the cache, and HF_HUB_OFFLINE is set")
	wantRequests(t, h, 0)
}

func TestPythonsCacheServesAtOnceWhenTheHubIsDown(t *testing.T) {
	h := serve(t, nil)
	h.hub.Close()
	write(t, firstCommit, h.cacheDir, "refs/main")
	for name, content := range tinyModel() {
		write(t, content, h.cacheDir, "snapshots", firstCommit, name)
	}
	wantModel(t, modelID, firstCommit, tinyModel())
	wantModel(t, modelID+"@"+firstCommit, firstCommit, tinyModel())
	if commit, err := Commit(t.Context(), modelID); commit != firstCommit || len(h.waits) > 0 {
		t.Errorf("Commit = %q, %v, after waiting %v", commit, err, h.waits)
	}
	if wantFailure(t, "org/other", "model org/other: cannot reach 127.0.0.1"); len(h.waits) != 1 {
		t.Errorf("with no network, it waited %v", h.waits)
	}
}

func TestTheTokenStaysWithTheHub(t *testing.T) {
	h := serve(t, tinyModel())
	write(t, "secret\n", h.cacheDir, "../../token")
	wantModel(t, modelID, firstCommit, tinyModel())
	got := make(map[string][]string)
	for _, r := range h.take() {
		got["http://"+r.Host] = slices.Compact(append(got["http://"+r.Host], r.Header.Get("Authorization")))
	}
	if want := map[string][]string{h.hub.URL: {"Bearer secret"}, h.storage.URL: {""}}; !maps.EqualFunc(got, want, slices.Equal) {
		t.Errorf("authorization by host is %q, want %q", got, want)
	}
}

func weightRanges(h *fakeHub) (ranges []string) {
	for _, r := range h.take() {
		if "http://"+r.Host == h.storage.URL {
			ranges = append(ranges, r.Header.Get("Range"))
		}
	}
	return ranges
}

func TestADownloadResumesForAsLongAsItAdvances(t *testing.T) {
	h := serve(t, tinyModel())
	h.interceptWeights(maxRetries+2, sendPiece)
	wantModel(t, modelID, firstCommit, tinyModel())
	if ranges := weightRanges(h); len(ranges) != maxRetries+3 || ranges[0] != "" || ranges[2] != "bytes=2000-" {
		t.Errorf("asked for %q", ranges)
	}
}

func TestACancelledDownloadResumesInTheNextRun(t *testing.T) {
	h := serve(t, tinyModel())
	h.interceptWeights(1, func(w http.ResponseWriter, r *http.Request) {
		sendPiece(w, r)
		<-r.Context().Done()
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Model(ctx, modelID, func(file string, done, total int64) {
		if file == weights && done == 1000 && total == 10000 {
			cancel()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want cancellation", err)
	}
	wantModel(t, modelID, firstCommit, tinyModel())
	if ranges := weightRanges(h); !slices.Equal(ranges, []string{"", "bytes=1000-"}) {
		t.Errorf("asked for %q", ranges)
	}
}

func TestAStalledDownloadIsTriedAgain(t *testing.T) {
	h := serve(t, tinyModel())
	t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1")
	h.interceptWeights(1, func(w http.ResponseWriter, r *http.Request) {
		sendPiece(w, r)
		<-r.Context().Done()
	})
	wantModel(t, modelID, firstCommit, tinyModel())
}

func TestAServerThatCannotResumeDoesNotHoldUsForever(t *testing.T) {
	h := serve(t, tinyModel())
	h.interceptWeights(100, func(w http.ResponseWriter, r *http.Request) {
		sendPiece(w, &http.Request{Method: r.Method})
	})
	wantFailure(t, modelID, "cannot download model.safetensors: unexpected EOF")
}

func TestAnyLeftoverEndsInTheRightFile(t *testing.T) {
	content := tinyModel()[weights]
	for _, leftover := range []string{content, "wrong start", content + "too long"} {
		h := serve(t, tinyModel())
		write(t, leftover, h.cacheDir, "blobs", hashOf(weights, content)+".incomplete")
		wantModel(t, modelID, firstCommit, tinyModel())
	}
}

func TestWrongContentNeverEntersTheCache(t *testing.T) {
	for name := range tinyModel() {
		h := serve(t, tinyModel())
		h.intercept(1, http.MethodGet, name, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "wrong") })
		wantFailure(t, modelID, name+": its content does not match the Hub's hash")
		wantModel(t, modelID, firstCommit, tinyModel())
	}
}

func TestConcurrentCallersDownloadOnce(t *testing.T) {
	h := serve(t, tinyModel())
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() { wantModel(t, modelID, firstCommit, tinyModel()) })
	}
	callers.Wait()
	if ranges := weightRanges(h); len(ranges) != 1 {
		t.Errorf("asked for the weights %d times", len(ranges))
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	h := serve(t, tinyModel())
	h.intercept(1, http.MethodHead, configName, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("RateLimit", `"resolvers";r=0;t=42`)
		refuse(w, http.StatusTooManyRequests, "")
	})
	wantModel(t, modelID, firstCommit, tinyModel())
	if !slices.Equal(h.waits, []time.Duration{42 * time.Second}) {
		t.Errorf("waited %v", h.waits)
	}
}

func TestAMirrorsPassing404IsNotRemembered(t *testing.T) {
	h := serve(t, tinyModel())
	h.intercept(1, http.MethodHead, configName, http.NotFound)
	wantFailure(t, modelID+"@"+firstCommit, "no file config.json")
	wantModel(t, modelID, firstCommit, tinyModel())
}

func TestErrorsNameTheirCause(t *testing.T) {
	h := serve(t, tinyModel())
	for id, want := range map[string]string{
		"tiny":             "not a model id",
		"./models/tiny":    "not a model id",
		"org/tiny@":        "not a model id",
		"org/tiny@../../x": "not a model id",
		"org/tinny":        "model org/tinny: not found as a folder or on the Hub (401 Unauthorized): check the name",
		"org/tiny@v2":      `no branch, tag or commit "v2"`,
	} {
		wantFailure(t, id, want)
	}
	for want, answer := range map[string]http.HandlerFunc{
		"it is gated":                   func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusUnauthorized, "GatedRepo") },
		"answered 503":                  func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusServiceUnavailable, "") },
		"does not answer as the Hub do": func(http.ResponseWriter, *http.Request) {},
	} {
		h.intercept(100, http.MethodHead, configName, answer)
		wantFailure(t, modelID, want)
	}
	for missing, want := range map[string]string{"tokenizer.json": "it has no file tokenizer.json", weights: "no weights in the safetensors format"} {
		files := tinyModel()
		delete(files, missing)
		serve(t, files)
		wantFailure(t, modelID, want)
	}
	t.Setenv("HF_ENDPOINT", "localhost")
	wantFailure(t, modelID, "HF_ENDPOINT must be an address")
	t.Setenv("HF_HUB_ETAG_TIMEOUT", "soon")
	wantFailure(t, modelID, `HF_HUB_ETAG_TIMEOUT must be a whole number of seconds, not "soon"`)
}

func TestEachVariableOverridesThoseBefore(t *testing.T) {
	home := cleanEnvironment(t)
	write(t, "from-home", home, "hf/token")
	write(t, "from-path", home, "elsewhere")
	for _, step := range []struct{ variable, value, cacheDir, token string }{
		{"XDG_CACHE_HOME", home + "/xdg", "xdg/huggingface/hub", ""},
		{"HF_HOME", "~/hf", "hf/hub", "from-home"},
		{"HF_HUB_CACHE", home + "/models", "models", "from-home"},
		{"HF_TOKEN_PATH", home + "/elsewhere", "models", "from-path"},
		{"HF_TOKEN", "from-variable", "models", "from-variable"},
		{"HF_HUB_DISABLE_IMPLICIT_TOKEN", "true", "models", ""},
	} {
		t.Setenv(step.variable, step.value)
		s, err := readSettings()
		if err != nil || s.cacheDir != filepath.Join(home, step.cacheDir) || s.token != step.token {
			t.Errorf("with %s: cache %q, token %q, %v", step.variable, s.cacheDir, s.token, err)
		}
	}
}
