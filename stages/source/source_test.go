package source_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
	"pathfinder/stages/source"
	"pathfinder/stages/source/layout"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func save(t *testing.T, dir, name, text string) stage.Path {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return stage.Path(path)
}

func readAll(t *testing.T, s source.Stage) (rows []source.Row, drops []string, err error) {
	if s.Layout == "" {
		s.Layout = layout.Auto
	}
	s.Images = true
	return collect(t, &s)
}

func collect(t *testing.T, s *source.Stage) (rows []source.Row, drops []string, err error) {
	err = s.Read(t.Context(), func(row source.Row, drop *dataset.Drop) bool {
		if drop != nil {
			drops = append(drops, drop.String())
		} else {
			rows = append(rows, row)
		}
		return true
	})
	return rows, drops, err
}

func read(t *testing.T, name, text string) ([]source.Row, []string, error) {
	return readAll(t, source.Stage{Path: save(t, t.TempDir(), name, text)})
}

func gzipped(text string) string {
	var buf bytes.Buffer
	w := gzip.NewWriter(&buf)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return buf.String()
}

// workbook has a sheet of notes, and then one for each table.
func workbook(t *testing.T, tables ...[][]any) string {
	book := excelize.NewFile()
	t.Cleanup(func() { _ = book.Close() })
	must(0, book.SetSheetRow("Sheet1", "A1", &[]any{"Read", "me", "first", "please", "and", "then", "go"}))
	for i, rows := range tables {
		sheet := fmt.Sprint("part", i)
		must(book.NewSheet(sheet))
		for j, row := range rows {
			must(0, book.SetSheetRow(sheet, fmt.Sprint("A", j+1), &row))
		}
	}
	return must(book.WriteToBuffer()).String()
}

func brief(rows []source.Row) string {
	var lines []string
	for _, r := range rows {
		lines = append(lines, fmt.Sprintf("%s %s %v %s %s", r.Kind, r.Question, r.Options, r.Answer, r.Reasoning))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func TestEveryFormGivesTheSameRow(t *testing.T) {
	const plain = "question,A,B,answer,explanation\nWhich é?,x,5,B,why\n"
	const line = `{"question": "Which é?", "options": ["x", 5], "answer": "B", "reasoning": "why"}`
	type parquetRow struct {
		Question  string            `parquet:"question"`
		Options   map[string]string `parquet:"options"`
		Answer    string            `parquet:"answer"`
		Reasoning *string           `parquet:"reasoning"`
	}
	var table bytes.Buffer
	if err := parquet.Write(&table, []parquetRow{{"Which é?", map[string]string{"A": "x", "B": "5"}, "B", new("why")}}); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain.csv":       plain,
		"excel.csv":       "\uFEFFMy questions;;\r\n\r\n Question ;a;b;C;ANSWER;Explanation\r\n;;;;;\r\nWhich é?;x;5;;b;why\r\n",
		"utf16.tsv":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))),
		"mac.csv":         strings.ReplaceAll(plain, "\n", "\r"),
		"joined.csv":      plain + "question,A,B,answer,explanation\n",
		"plain.csv.gz":    gzipped(plain),
		"lines.json.gz":   gzipped(line + "\n"),
		"book.xlsx":       workbook(t, [][]any{{"Exam"}, {}, {"Question", "A", "B", "Answer", "Explanation"}, {"Which é?", "x", 5, "B", "why"}}),
		"named.csv":       "Question,Option 1,Option 2,Answer,Reasoning\nWhich é?,A) x,B) 5,B. 5,why",
		"python.csv":      "question,options,answer,reasoning\nWhich é?,\"['x', '5']\",B,why",
		"inside.csv":      "question,answer,reasoning\n\"Which é?\nOptions:\nA. x\nB. 5\",B,why",
		"nan.jsonl":       strings.Replace(line, "{", `{"id": NaN, `, 1),
		"wrapped.json":    `{"version": 1, "tags": ["a"], "data": [` + line + `]}`,
		"keyed.json":      `{"q7": ` + line + `}`,
		"lists.json":      `{"question": ["Which é?"], "A": ["x"], "B": [5], "answer": ["B"], "reasoning": ["why"]}`,
		"cell.csv":        "question,options,answer,reasoning\nWhich é?,\"[\"\"x\"\", \"\"5\"\"]\",(B),why",
		"list.jsonl":      "\n" + line + "\n\n",
		"lines.json":      line,
		"array.json":      "[\n" + line + "\n]",
		"pretty.json":     strings.ReplaceAll(line, ", ", ",\n"),
		"labels.jsonl":    `{"question": "Which é?", "options": [{"label": "A", "text": "x"}, {"label": "B", "text": "5"}], "answer": 5, "reasoning": "why"}`,
		"medqa.jsonl":     `{"question": "Which é?", "options": {"B": "5", "A": "x"}, "answer": "5", "answer_idx": "B", "explanation": "why"}`,
		"medbullets.csv":  "question,opa,opb,answer_idx,answer,explanation\nWhich é?,x,5,B,5,why",
		"medbullets.json": `{"question": {"7": "Which é?"}, "opa": {"7": "x"}, "opb": {"7": "5"}, "answer_idx": {"7": "B"}, "explanation": {"7": "why"}}`,
		"map.parquet":     table.String(),
	} {
		rows, drops, err := read(t, name, text)
		if got := brief(rows); got != "choice Which é? [{A x} {B 5}] B why" || drops != nil || err != nil {
			t.Errorf("%s: got %q, %v, %v", name, got, drops, err)
		}
	}
}

func TestAnyTextSurvivesCSVAndJSON(t *testing.T) {
	cell := rapid.StringMatching(`[a-z]([a-z,;|"'\\é漢 \t\n]{0,12}[a-z"])?`)
	rapid.Check(t, func(r *rapid.T) {
		names, cells := []string{"question", "A", "B", "reasoning", "answer"}, append(rapid.SliceOfN(cell, 4, 4).Draw(r, "cells"), "A")
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(r, "comma"), rapid.Bool().Draw(r, "crlf")
		_ = w.WriteAll([][]string{names, cells})
		object := map[string]string{}
		for i, name := range names {
			object[name] = cells[i]
		}
		want := fmt.Sprintf("choice %s [{A %s} {B %s}] A %s", cells[0], cells[1], cells[2], cells[3])
		for name, text := range map[string]string{"q.csv": text.String(), "q.json": string(must(json.Marshal(object)))} {
			if rows, _, err := read(t, name, text); brief(rows) != want {
				r.Fatalf("%q gave %q, %v", text, brief(rows), err)
			}
		}
	})
}

func TestKinds(t *testing.T) {
	rows, _, err := read(t, "q.csv", "question,answer,kind\nWhat?,Scurvy,\nIs it?,No,\nIs it?,No,open\nDescribe.,Clear lungs,Report")
	if want := "open What? [] Scurvy \nchoice Is it? [{A yes} {B no}] B \nopen Is it? [] No \nreport Describe. [] Clear lungs"; brief(rows) != want {
		t.Errorf("got %q, %v", brief(rows), err)
	}
}

func TestABadRowIsRejectedAlone(t *testing.T) {
	const good = `{"question": "q%d", "options": {"A": "x", "B": "y"}, "answer": "A"}`
	around := map[string]string{
		"q.json":     "%s\n" + fmt.Sprintf(good+"\n"+good, 1, 2),
		"q.jsonl":    fmt.Sprintf(good+"\n\n%%s\n"+good, 1, 2),
		"array.json": fmt.Sprintf("[\n"+good+",\n%%s,\n"+good+"]", 1, 2),
		"q.csv":      "question,A,B,answer\n\"two\nlines\",x,y,A\n%s\nq2,x,y,A",
		"b.csv":      "question,opa,opb,answer_idx,answer\nq1,x,y,A,x\n%s\nq2,x,y,A,x",
	}
	for _, c := range []struct{ name, row, want string }{
		{"q.json", `{"question": "cut`, "q.json:1: it is not valid JSON"},
		{"q.jsonl", `"text"`, "q.jsonl:3: it is not a JSON object"},
		{"q.jsonl", `{"question": " ", "answer": "A"}`, "no question"},
		{"q.jsonl", `{"question": "q", "question": "r", "answer": "A"}`, `two columns named "question"`},
		{"q.jsonl", `{"question": {"en": "q"}, "answer": "A"}`, "where text is expected"},
		{"q.jsonl", `{"question": "q", "options": ["x", "y"], "answer": 1}`, "set answer_base"},
		{"q.jsonl", `{"question": "q", "options": ["x", "x"], "answer": "x"}`, "both A and B"},
		{"q.jsonl", `{"question": "q", "options": "x or y", "answer": "x"}`, "neither a list"},
		{"q.jsonl", `{"question": "q", "answer": "A"}`, "two options or more"},
		{"q.jsonl", `{"question": "q", "answer": "x", "images": ["a.png"]}`, "image a.png: it is not in the image folder"},
		{"q.jsonl", `{"question": "q", "answer": "x", "kind": "essay"}`, `"essay"`},
		{"q.jsonl", `{"a": ` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}", "nested deeper"},
		{"array.json", "{\"question\":\n\"q\"}", "array.json:3: it has no answer"},
		{"q.csv", "q,x,y,E", `q.csv:4: the answer "E" is none of the options A, B`},
		{"q.csv", "q,x,,A", "two options or more"},
		{"q.csv", "q,,,A", "two options or more"},
		{"q.csv", "q, really,x,y,A", "5 cells and the header 4"},
		{"q.csv", `"a 5" wound",x,y,A`, "q.csv:4: a cell that opens with a quote"},
		{"q.csv", "caf\xe9,x,y,A", "save the file as UTF-8"},
		{"b.csv", "q,x,y,A,y", "answer is the text of option B"},
	} {
		rows, drops, err := read(t, c.name, fmt.Sprintf(around[c.name], c.row))
		if len(rows) != 2 || len(drops) != 1 || !strings.Contains(drops[0], c.want) || err != nil {
			t.Errorf("%s: got %d rows, %q, %v", c.row, len(rows), drops, err)
		}
	}
}

func TestAFileThatCannotBeTrustedStops(t *testing.T) {
	const good = `{"question": "q", "answer": "x"}`
	for _, c := range []struct{ name, text, want string }{
		{"q.csv", "prompt,gold\nq,x", `Its columns are "prompt, gold"`},
		{"q.csv", "question,opt1,opt2,answer\nq,x,y,0", `"opt1" looks like a column of options`},
		{"q.csv", "question,answer\nq,x\n\"open,x\nr,y\n", "starts on line 3"},
		{"q.csv", "question,answer\nq,", "every row was rejected, the first at q.csv:2"},
		{"q.json", "[" + good + "\n" + good + "]", "line 2"},
		{"q.json", "[" + good, "cut short"},
		{"q.json", "[" + good + "][" + good + "]", "more follows"},
		{"q.jsonl", good + "\n" + strings.Repeat("x", 17<<20), "line 2: a row is longer than the limit of 16 MB"},
		{"q.parquet", "PAR1 junk PAR1", "cannot be read as Parquet"},
		{"q.csv", "", "holds no rows"},
		{"q.csv", "question,answer\n", "holds no rows"},
		{"q.jsonl", "\n", "holds no rows"},
		{"q.json", "[]", "holds no rows"},
		{"q.jsonl.gz", gzipped(strings.Repeat(good+"\n", 99))[:60], "unexpected EOF"},
		{"q.csv.gz", gzipped("question,answer\nq,x\n")[:36], "unexpected EOF"},
		{"q.csv", "q\x00u\x00e\x00", `set encoding = "utf-16le"`},
		{"q.xlsx", "question,answer", "cannot be read as a workbook"},
		{"q.xlsx", workbook(t, [][]any{{"question", "answer"}}, [][]any{{"question", "answer"}}), `["part0" "part1"] all hold rows: set sheet`},
		{"q.json", `{"question": "q", "opa": "x", "opb": "y", "cop": -1}`, "withheld (cop is -1), so it cannot be scored"},
		{"q.csv", "question,A,B,answer\nq,2,1,1", "position or its text"},
		{"q.csv", "question,A,B,C,answer\nq,x,y,z,1", "no row has 0 or 3. Set columns = { answer_base"},
		{"q.csv", "stem,a,b,c,d,gold\nq,w,x,y,z,A", `Its columns are "stem, a`},
		{"q.csv", "question,answer" + strings.Repeat(",", 5000), "the limit is 4096"},
		{"q.docx", "", "its format is unknown"},
	} {
		if _, _, err := read(t, c.name, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v", c.text, err)
		}
	}
}

func TestMedMCQAIsNeverGuessed(t *testing.T) {
	for _, c := range []struct{ cops, layout, want string }{
		{"1 2 4", "auto", "ABD"},
		{"1 2 0", "auto", "BCA"},
		{"1 2 3", "auto", "no row has 0 or 4. Set layout to medmcqa-0"},
		{"0 2 4", "auto", "line 1 has 0 and line 3 has 4"},
		{"1 2 3", "medmcqa-0", "BCD"},
		{"1 -1 3.0", "medmcqa-1", "AC"},
	} {
		var text string
		for cop := range strings.FieldsSeq(c.cops) {
			text += `{"question": "q", "opa": "4", "opb": "3", "opc": "2", "opd": "1", "exp": null, "cop": ` + cop + "}\n"
		}
		rows, _, err := readAll(t, source.Stage{Path: save(t, t.TempDir(), "dev.json", text), Layout: c.layout})
		var got string
		for _, r := range rows {
			got += r.Answer
		}
		if got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestColumnsMapAnyFile(t *testing.T) {
	var c layout.Columns
	c.SetDefaults()
	c.Question, c.Options, c.Answer, c.AnswerBase = "stem", []string{"one", "two"}, "gold", new(0)
	s := source.Stage{Path: save(t, t.TempDir(), "q.csv", "stem,one,two,gold,ward\nq,x,y,1,3B"), Columns: &c}
	if rows, _, err := readAll(t, s); brief(rows) != "choice q [{A x} {B y}] B" || string(rows[0].Meta) != `{"ward":"3B"}` {
		t.Errorf("got %+v, %v", rows, err)
	}
	c.Reasoning = "notes"
	if _, _, err := readAll(t, s); err == nil || !strings.Contains(err.Error(), `no column "notes"`) {
		t.Errorf("got %v", err)
	}
}

func TestIDsAreDistinctAndStable(t *testing.T) {
	rows, drops, _ := read(t, "q.csv", "id,question,answer\n7,q,x\n7,q,x\n7,r,x\n,s,x")
	moved, _, _ := read(t, "other.jsonl", `{"answer": "x", "question": "s"}`)
	if len(rows) != 3 || min(rows[0].ID, rows[1].ID) != "7" || !strings.HasPrefix(max(rows[0].ID, rows[1].ID), "7~") || rows[2].ID != moved[0].ID ||
		!slices.Equal(drops, []string{"q.csv:3: an exact duplicate of an earlier row"}) {
		t.Errorf("got %+v, %v and %+v", rows, drops, moved)
	}
}

func TestRowsThatShareAnIDKeepTheirsWhenMoved(t *testing.T) {
	type row struct {
		ID       string `json:"id"`
		Question string `json:"question"`
		Answer   string `json:"answer"`
	}
	var rows []row
	for i := range 60 { // with three rows to an id, and some twice
		rows = append(rows, row{fmt.Sprint(i % 15), fmt.Sprint("q", i%45), "x"})
	}
	var want map[string]string
	for seed := range uint64(4) {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		for name, content := range map[string][]byte{"q.json": must(json.Marshal(rows)), "q.parquet": must(dataset.Marshal(dataset.Encode(rows)))} {
			dir := t.TempDir()
			save(t, dir, name, string(content))
			save(t, dir, "z.csv", "id,question,answer\n0,q0,x\n0,q15,x\n0,q30,x\n0,new,x\n0,newer,x\n0,newest,x")
			read, _, err := readAll(t, source.Stage{Path: stage.Path(dir)})
			got := map[string]string{}
			for _, r := range read {
				got[r.ID] = r.Question
			}
			if want == nil {
				want = got
			}
			if err != nil || len(read) != 48 || len(got) != 48 || got["7"] == "" || !maps.Equal(got, want) {
				t.Fatalf("%s: got %v and %v, not %v", name, got, err, want)
			}
		}
	}
}

func TestAPatternSkipsWhatPfWrote(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.jsonl", "reviews.jsonl", "p.hcl", "shop/reviews.jsonl", "out/source.test/b.jsonl", "out/source.test/_manifest.json"} {
		if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o777); err != nil {
			t.Fatal(err)
		}
		save(t, dir, name, fmt.Sprintf(`{"question": %q, "answer": "x"}`, name))
	}
	for pattern, want := range map[string]string{
		"": "a.jsonl", "*.jsonl": "a.jsonl", "**/*.jsonl": "a.jsonl shop/reviews.jsonl", "out/*/*.jsonl": "out/source.test/b.jsonl",
	} {
		rows, _, err := readAll(t, source.Stage{Path: stage.Path(filepath.Join(dir, pattern))})
		var got []string
		for _, r := range rows {
			got = append(got, r.Question)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q and %v", pattern, got, err)
		}
	}
}

func TestJoinedFilesAndABadFirstLineLoseNoRow(t *testing.T) {
	const q, r = `{"question": "q", "answer": "x"}`, `{"question": "r", "answer": "x"}`
	for name, text := range map[string]string{
		"joined.csv":   "\uFEFFquestion,answer\nq,x\n\uFEFFquestion,answer\nr,x",
		"joined.jsonl": "\uFEFF" + q + "\n\uFEFF" + r,
		"list.jsonl":   "[1, 2]\n" + q + "\n" + r,
	} {
		if rows, _, err := read(t, name, text); err != nil || len(rows) != 2 || rows[0].Question+rows[1].Question != "qr" {
			t.Errorf("%s: got %+v, %v", name, rows, err)
		}
	}
}

func TestFoldersAndGlobs(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.csv", "a.csv", "_notes.csv", "README.md"} {
		save(t, dir, name, "question,answer\n"+name+",x")
	}
	for _, path := range []string{dir, filepath.Join(dir, "*.csv")} {
		if rows, _, err := readAll(t, source.Stage{Path: stage.Path(path)}); len(rows) != 2 || rows[0].Source+rows[1].Source != "ab" {
			t.Errorf("%s: got %+v, %v", path, rows, err)
		}
	}
}

func TestSettingsSettleWhatAFileDoesNot(t *testing.T) {
	dir := t.TempDir()
	sheet := func(question string) [][]any { return [][]any{{"question", "answer"}, {question, "x"}} }
	const splits = `{"train": [{"question": "q", "answer": "x"}], "val": [{"question": "café", "answer": "x"}]}`
	for _, s := range []source.Stage{
		{Path: save(t, dir, "q.csv", "question,answer\ncaf\xe9,x"), Encoding: "windows-1252"},
		{Path: save(t, dir, "q.xlsx", workbook(t, sheet("q"), sheet("café"))), Sheet: "part1"},
		{Path: save(t, dir, "q.json", splits), Split: "validation"},
	} {
		if rows, _, err := readAll(t, s); brief(rows) != "open café [] x" {
			t.Errorf("%s: got %q, %v", s.Path, brief(rows), err)
		}
	}
}

func TestManyRowsKeepTheirOrderAndLines(t *testing.T) {
	const count = 20_000
	for name, form := range map[string][3]string{
		"q.jsonl": {"\n", `{"question": "q%d", "answer": "%s"}` + "\n"},
		"q.json":  {"[\n", `{"question": "q%d", "answer": "%s"},` + "\n", "]"},
		"q.csv":   {"question,answer\n", "q%d,%s\n"},
	} {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, form[1], i, "x")
		}
		rows, drops, err := read(t, name, form[0]+text.String()+fmt.Sprintf(form[1], 0, "")+fmt.Sprintf(form[1], 7, "x")+form[2])
		want := []string{fmt.Sprintf("%s:%d: it has no answer", name, count+2), fmt.Sprintf("%s:%d: an exact duplicate of an earlier row", name, count+3)}
		if len(rows) != count || !slices.Equal(drops, want) {
			t.Fatalf("%s: %d rows, %q, %v", name, len(rows), drops, err)
		}
		for i, row := range rows {
			if row.Question != fmt.Sprint("q", i) {
				t.Fatalf("%s: row %d is %s", name, i, row.Question)
			}
		}
	}
}

func TestATableWithNoHeader(t *testing.T) {
	for _, text := range []string{"q,w,x,y,z,B", "sep=;\nMy exam;;;;;;\nq;w;x;y;z;B;\n"} {
		if rows, drops, err := read(t, "q.csv", text); brief(rows) != "choice q [{A w} {B x} {C y} {D z}] B" || drops != nil {
			t.Errorf("%q: got %q, %q, %v", text, brief(rows), drops, err)
		}
	}
}

func TestADocumentLargerThanARowStreams(t *testing.T) {
	const count = 20
	for _, form := range [][3]string{{`{`, `"%d": %s,`, `}`}, {`{"train": [`, `%[2]s,`, `]}`}} {
		text := form[0]
		for i := range count {
			text += fmt.Sprintf(form[1], i, fmt.Sprintf(`{"question": "%d%s", "answer": "x"}`, i, strings.Repeat("q", 900<<10)))
		}
		if rows, _, err := read(t, "q.json", text+form[2]); len(rows) != count {
			t.Errorf("%s: got %d rows, %v", form[0], len(rows), err)
		}
	}
}
