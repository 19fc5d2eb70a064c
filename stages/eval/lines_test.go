package eval_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"pathfinder/reasoning"
	"pathfinder/stages/eval"
)

func TestEachLineIsAnsweredBeforeTheNextIsSent(t *testing.T) {
	requests, send := io.Pipe()
	receive, replies := io.Pipe()
	done := make(chan error)
	go func() { done <- eval.ScoreLines(requests, replies, reasoning.DefaultWeights, false) }()
	lines := bufio.NewScanner(receive)
	for _, c := range []struct{ request, want string }{
		{`{"id": 7, "answer": "Scurvy", "response": "<answer>scurvy</answer>"}`, `"accuracy":1,"step":null`},
		{`{"id": 8, "answer": "Scurvy"}`, `{"id":8,"error":"line 2: it has no response"}`},
		{`{"answer": "C", "options": [{"label": "A"}], "response": ""}`, `not the label of an option`},
		{`{"answer": "A", "options": ["x"], "response": ""}`, `a JSON string is out of place`},
		{`{"answer": "x", "response": "", "nodes": [{}` + strings.Repeat(",{}", 1000) + `]}`, `the limit of 1000 options, nodes or paths`},
		{`{"id": "z", "answer": "Scurvy", "response": ""}`, `{"id":"z","prediction":"","readable":false`},
	} {
		if _, err := io.WriteString(send, c.request+"\n"); err != nil {
			t.Fatal(err)
		}
		if lines.Scan(); !strings.Contains(lines.Text(), c.want) {
			t.Errorf("%s gave %s", c.request, lines.Text())
		}
	}
	send.Close()
	if err := <-done; err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
}

func TestWorkedRewards(t *testing.T) {
	cases, err := os.ReadFile("../../../shared/cases/rewards.jsonl")
	if err != nil {
		t.Skip("the worked values are not in ../shared/cases")
	}
	var replies bytes.Buffer
	if err := eval.ScoreLines(bytes.NewReader(cases), &replies, reasoning.DefaultWeights, false); err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(&replies)
	for line := range bytes.Lines(cases) {
		var want struct{ Expect map[string]float64 }
		var got map[string]any
		if json.Unmarshal(line, &want) != nil || decoder.Decode(&got) != nil || len(want.Expect) == 0 {
			t.Fatalf("no case or no reply at %s", line)
		}
		for name, value := range want.Expect {
			if score, ok := got[name].(float64); !ok || !(math.Abs(score-value) < 1e-4) {
				t.Errorf("%s: %s = %v, want %v", got["id"], name, got[name], value)
			}
		}
	}
}

func TestManyLinesKeepTheirOrderAndNumbers(t *testing.T) {
	const lines, bad = 3000, 2500
	for _, mark := range []string{"", "\uFEFF"} {
		requests, replies := bytes.NewBufferString(mark), new(bytes.Buffer)
		for id := range lines {
			response := fmt.Sprintf("%q", strings.Repeat("Hm. ", 100))
			if id == bad {
				response = "null"
			}
			fmt.Fprintf(requests, "{\"id\": %d, \"answer\": \"Scurvy\", \"response\": %s}\r\n\n", id, response)
		}
		requests.Truncate(requests.Len() - len("\r\n\n"))
		err := eval.ScoreLines(requests, replies, reasoning.DefaultWeights, false)
		if want := fmt.Sprintf("line %d: it has no response", 2*bad+1); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		for id := range lines {
			if reply, _ := replies.ReadString('\n'); !strings.HasPrefix(reply, fmt.Sprintf(`{"id":%d,`, id)) {
				t.Fatalf("reply %d is %s", id, reply)
			}
		}
	}
}
