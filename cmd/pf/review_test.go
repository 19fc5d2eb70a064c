package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pathfinder/internal/llm/llmtest"
)

// send makes a request, with headers given as names and values in turn.
func (l lab) send(url, body string, headers ...string) (status int, reply string) {
	l.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(l.Context(), method, url, strings.NewReader(body))
	l.check(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	l.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	l.check(err)
	return response.StatusCode, string(text)
}

func (l lab) get(url string) gjson.Result {
	l.Helper()
	status, reply := l.send(url, "")
	if status != http.StatusOK {
		l.Fatalf("%s: %d %s", url, status, reply)
	}
	return gjson.Parse(reply)
}

// answerAll gives each of a protocol's tasks the marks, as JSON, for its case's number.
func (l lab) answerAll(url, protocol, stage string, marks func(task gjson.Result, number int) string) {
	l.Helper()
	for n, total := 0, 1; n < total; n++ {
		task := l.get(fmt.Sprintf("%sapi/task?protocol=%s&stage=%s&n=%d", url, protocol, stage, n))
		total = int(task.Get("answered.#").Int())
		number, _ := strconv.Atoi(caseNumber.FindStringSubmatch(task.Get("item.question").Str)[1])
		answer := fmt.Sprintf(`{"reviewer": "tester", "protocol": %q, "subject": %s, %s}`, protocol, task.Get("subject").Raw, marks(task, number))
		if status, reply := l.send(url+"api/answer", answer); status != http.StatusOK {
			l.Fatal(reply)
		}
	}
}

// report returns the report's file, and the data in it.
func (l lab) report() (string, gjson.Result) {
	html, err := os.ReadFile(filepath.Join(l.dir, "out", "report.html"))
	l.check(err)
	_, data, _ := strings.Cut(string(html), `id="data">`)
	data, _, _ = strings.Cut(data, "</script>")
	if !json.Valid([]byte(data)) {
		l.Fatal("the report's data ends early")
	}
	return string(html), gjson.Parse(data)
}

func (l lab) expect(data gjson.Result, wants map[string]string) {
	l.Helper()
	for path, want := range wants {
		if got := data.Get(path).Raw; got != want {
			l.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func TestReportAndReview(t *testing.T) {
	l := newClinic(t, "")
	l.finish()
	for _, part := range []struct {
		name string
		test func(lab)
	}{
		{"the report keeps secrets", reportKeepsSecrets},
		{"the report outlives cached reruns", reportOutlivesReruns},
		{"only our own page is served", onlyOurPageIsServed},
		{"search", searchFindsRows},
		{"the blind test gives nothing away", blindTestGivesNothingAway},
		{"answers are tallied and acted on", answersAreTallied},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(lab{t, l.dir}) })
	}
}

func reportKeepsSecrets(l lab) {
	html, data := l.report()
	for _, secret := range []string{secretMeta, l.dir, "private/", hostileMarkup} {
		if strings.Contains(html, secret) {
			l.Errorf("the report holds %q", secret)
		}
	}
	l.expect(data, map[string]string{
		`overview.featured.#.address`:                              `["unfold.cases","eval.final"]`,
		`overview.featured.0.census.path_nodes`:                    `{"2":9,"3":9,"4":10}`,
		`overview.featured.0.census.node_types.types.0`:            `{"type":"hypothesis","count":19}`,
		`overview.stages.0.reasons.#.rows`:                         `[1]`,
		`items.unfold\.cases.#(id=="case-3").graph.pruned_paths.#`: `1`,
	})
}

func reportOutlivesReruns(l lab) {
	before, err := os.Stat(filepath.Join(l.dir, "out", "report.html"))
	l.check(err)
	l.finish()
	if after, _ := os.Stat(filepath.Join(l.dir, "out", "report.html")); !os.SameFile(before, after) {
		l.Error("a run with nothing to do wrote the report again")
	}
	l.check(os.RemoveAll(filepath.Join(l.dir, "out")))
	l.finish()
	_, data := l.report()
	if extract := data.Get("overview.stages.1"); extract.Get("requests").Int() != clinicCases+1 || extract.Get("cost_usd").Num <= 0 || extract.Get("seconds").Num <= 0 {
		l.Errorf("got %s", extract)
	}
}

func onlyOurPageIsServed(l lab) {
	url, _ := l.review()
	root := url[:strings.LastIndex(url[:len(url)-1], "/")+1]
	if !strings.HasPrefix(url, "http://127.0.0.1:") {
		l.Fatalf("it listens at %s", url)
	}
	for _, c := range []struct {
		url, body string
		headers   []string
		want      int
	}{
		{url, "", []string{"Host", "localhost:9000", "Origin", "http://localhost:9000"}, http.StatusOK},
		{url, "", []string{"Host", "localhost.example"}, http.StatusForbidden},
		{url + "api/overview", "", []string{"Sec-Fetch-Site", "cross-site"}, http.StatusForbidden},
		{url + "api/answer", "{}", []string{"Origin", "http://site.example"}, http.StatusForbidden},
		{url + "api/answer", "{}", []string{"Origin", "http://127.0.0.1:1"}, http.StatusForbidden},
		{root + "api/overview", "", nil, http.StatusForbidden},
		{url + "api/answer", `{"reviewer": "x", "protocol": "blind", "correct": true, "subject": "` + strings.Repeat("1", 64) + `"}`, nil, http.StatusBadRequest},
		{url + "api/item?stage=eval.final&row=99", "", nil, http.StatusNotFound},
		{url + "api/rows?stage=eval.final&offset=-1", "", nil, http.StatusBadRequest},
		{url + "api/task?stage=eval.final&protocol=blind", "", nil, http.StatusBadRequest},
	} {
		if got, reply := l.send(c.url, c.body, c.headers...); got != c.want {
			l.Errorf("%+v: got %d %.80s", c, got, reply)
		}
	}
}

func searchFindsRows(l lab) {
	url, _ := l.review()
	for query, want := range map[string]string{
		"&offset=8":               `["case-8","case-9"]`,
		"FRICTION+sweat":          `["case-0"]`,
		"%22sign+4%22":            `["case-4"]`,
		"%22friction+sweat%22":    `[]`,
		secretMeta + "&offset=99": `[]`,
	} {
		l.expect(l.get(url+"api/rows?stage=unfold.cases&q="+query), map[string]string{"rows.#.id": want})
	}
}

func blindTestGivesNothingAway(l lab) {
	url, _ := l.review("--blind")
	for _, route := range []string{"overview", "rows?stage=eval.final", "item?stage=eval.final", "task?stage=eval.final&protocol=quality"} {
		if status, _ := l.send(url+"api/"+route, ""); status == http.StatusOK {
			l.Errorf("%s is served", route)
		}
	}
	if _, page := l.send(url, ""); !strings.Contains(page, `"overview":null,"items":null`) {
		l.Error("the page comes with data")
	}
	l.answerAll(url, "blind", "eval.final", func(task gjson.Result, number int) string {
		l.expect(task, map[string]string{
			"@keys":                 `["protocol","stage","answered","subject","item","marks"]`,
			"item.@keys":            `["question","options","images","passages","prediction"]`,
			"item.passages.#.@keys": `[["parts"]]`,
		})
		if strings.Contains(task.Raw, `"node"`) {
			l.Errorf("a tag is linked to the graph: %s", task)
		}
		return fmt.Sprint(`"correct": `, number%2 == 0 || number == 1)
	})
}

func answersAreTallied(l lab) {
	first, killFirst := l.review()
	second, _ := l.review()
	l.answerAll(first, "quality", "unfold.cases", func(_ gjson.Result, number int) string {
		return fmt.Sprintf(`"factuality": %t, "consistency": true, "justification": %t`, number != 3, number != 3 && number != 4)
	})
	killFirst()                                                                             // its answers are on the disk already
	l.answerAll(second, "steps", "eval.final", func(task gjson.Result, number int) string { // against the judge's order
		return fmt.Sprintf(`"steps": [%d%s]`, 100-number-number%2, strings.Repeat(", 0", int(task.Get("item.options.#").Int())-1))
	})
	gc := exec.Command("pf", "gc")
	gc.Dir = l.dir
	l.check(gc.Run())
	l.finish()
	_, data := l.report()
	l.expect(data.Get("overview"), map[string]string{
		`featured.0.tally.passed.#.traces`:       `[9,10,8,8]`,
		`featured.1.tally.blind`:                 `{"right_called_right":5,"right_called_wrong":0,"wrong_called_right":1,"wrong_called_wrong":4}`,
		`featured.1.tally.steps`:                 `-1`,
		`stages.#(address=="review.cases").rows`: `8`,
		`orphans`:                                `0`,
	})

	// An answer is about one trace, and not about the next of the same id.
	cases, err := os.ReadFile(filepath.Join(l.dir, "cases.jsonl"))
	l.check(err)
	l.write("cases.jsonl", strings.Replace(string(cases), "Case 3?", "Case 33?", 1))
	l.finish()
	_, data = l.report()
	l.expect(data.Get("overview"), map[string]string{
		`featured.0.tally.checked`: `9`, `orphans`: `3`, `stages.#(address=="review.cases").rows`: `9`,
	})
}

func TestReviewShowsRowsAsTheyAreMade(t *testing.T) {
	const early = (labFiles - 1) * rowsInFile
	held := make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	defer release()
	teacher := llmtest.Start(t, func(_ int, r llmtest.Request) llmtest.Reply {
		if n, _ := strconv.Atoi(caseNumber.FindStringSubmatch(r.Body)[1]); n == early && r.Format.Schema.Name == "unfold" {
			<-held
		}
		return teach(r)
	})
	l := newLab(t, teacher.URL)
	l.write("p.hcl", strings.Replace(fmt.Sprintf(teaching, teacher.URL, concurrency, labFiles), "0.3", "60", 1))
	url, _ := l.review()
	run := l.command("")
	l.check(run.Start())
	for deadline := time.Now().Add(time.Minute); l.get(url+"api/overview").Get(`featured.#(address=="unfold.s").rows`).Int() < early; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the rows so far never showed")
		}
	}
	expect := func(rows int, partial bool, sets string) {
		t.Helper()
		l.expect(l.get(url+"api/overview"), map[string]string{"featured.0.partial": fmt.Sprint(partial), "featured.0.census.node_types.total": fmt.Sprint(2 * rows)})
		l.expect(l.get(url+"api/rows?stage=unfold.s&q=shows"), map[string]string{"total": fmt.Sprint(rows)})
		l.expect(l.get(url+"api/item?stage=unfold.s&shard=1"), map[string]string{"graph.pruned_paths.#": "1"})
		l.expect(l.get(url+"api/sets"), map[string]string{"#.protocol": sets})
	}
	expect(early, true, `[]`)
	release()
	l.check(run.Wait())
	expect(early+rowsInFile, false, `["quality"]`)
}
