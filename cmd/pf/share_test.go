package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"pathfinder/internal/dataset"
	"pathfinder/internal/llm/llmtest"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

// sieve stands in for a stage that keeps a row from being shared.
type sieve struct {
	Input stage.Input `pf:"input,required"`
}

func (*sieve) Concurrency() int { return 1 }

func (*sieve) Row(_ context.Context, item reasoning.Item) (struct{}, error) {
	if strings.Contains(item.Question, filteredCase) {
		return struct{}{}, stage.Filter("it is private")
	}
	return struct{}{}, nil
}

func init() {
	kinds = append(kinds, stage.MapperKind(stage.Spec{Name: "sieve"}, func() stage.Mapper[reasoning.Item, struct{}] { return &sieve{} }))
}

const (
	wardRows, wardImages                 = 6, 3
	refusedCase, filteredCase, otherCase = "7007007", "8008008", "9009009"
)

const wardPipeline = `
variable "url" {}
variable "rows" { default = "smith-ward.csv" }
variable "budget" { default = 10 }
llm "teacher" {
  model       = "/home/smith/teacher.gguf"
  base_url    = var.url
  api_key_env = "WARD_KEY"
  price       = { input = 1, output = 1 }
  budget_usd  = var.budget
}
source "s" {
  path    = var.rows
  name    = "ward"
  license = "CC-BY-4.0"
  where   = item.question != "smith"
}
extract "s" {
  input  = source.s
  prompt = "{{.Default}} Be brief."
}
edges "s" { input = extract.s }
prune "s" { input = edges.s }
unfold "s" { input = prune.s }
sieve "s" { input = unfold.s }

source "other" { path = "other.csv" }
extract "other" { input = source.other }
`

func wardTeacher(t *testing.T) *llmtest.Server {
	return llmtest.Start(t, func(_ int, r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.Messages[1].Content, refusedCase) && r.Format.Schema.Name == "edges" {
			return llmtest.Reply{Refusal: "No."}
		}
		return teach(r)
	})
}

// newWard is a team's folder. All that must not leave it holds "smith", or a case's number.
func newWard(t *testing.T) classroom {
	c := classroom{t, t.TempDir()}
	modeltest.Must(t, os.CopyFS(filepath.Join(c.dir, "smith"), os.DirFS("../../pipelines/sample/vqa/images")))
	const header = "question,A,B,answer,explanation,patient,image\n"
	items := header
	for i := range wardRows {
		image := ""
		if i >= wardRows-wardImages {
			image = fmt.Sprintf("smith/train-%03d.png", i)
		}
		items += fmt.Sprintf("Case %d <image>?,iron,zinc,B,It fits.,smith,%s\n", i, image)
	}
	c.write("smith-ward.csv", items+"Case 0?,iron,zinc,smith,,,\nCase "+refusedCase+"?,iron,zinc,B,,,\nCase "+filteredCase+"?,iron,zinc,B,,,\n")
	c.write("other.csv", header+"Case "+otherCase+"?,iron,zinc,B,,,\n")
	c.write("p.hcl", wardPipeline)
	return c
}

// everything returns the names and the unpacked content of all files in a folder.
func (c classroom) everything(dir string) string {
	var all bytes.Buffer
	files := os.DirFS(filepath.Join(c.dir, dir))
	modeltest.Must(c.t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if strings.HasSuffix(name, ".zst") {
			data, err = zstd.DecodeTo(nil, data)
		}
		fmt.Fprintln(&all, name, string(data))
		return err
	}))
	return all.String() + string(c.pf("show", dir, "--json"))
}

func holdsText(t *testing.T, what, text string, wanted bool, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) != wanted {
			t.Errorf("%s: %q is there: %v", what, part, !wanted)
		}
	}
}

func TestAnotherTeamRerunsAPushForNothing(t *testing.T) {
	ours, server := newWard(t), wardTeacher(t)
	t.Setenv("WARD_KEY", "sk-smith-secret")
	ours.pf("run", "p.hcl", "--var", "url="+server.URL)
	ours.pf("gc")
	shared := filepath.Join(ours.dir, "shared")
	private := []string{"smith", ours.dir, strings.TrimPrefix(server.URL, "http://"), filteredCase, otherCase}

	ours.pf("push", "out/sieve.s", shared)
	all := ours.everything("shared")
	holdsText(t, "by default", all, false, append(private, refusedCase, "_replies", `"meta"`)...)
	holdsText(t, "the card", all, true, "For research only", "6 rows, 6 of kind choice, with 3 images", "| ward | 6 | CC-BY-4.0 |",
		"| edges.s | teacher.gguf | 7 | 0 | 1 |", "| symptom | 6 |", "| refute | 6 |", "{{.Default}} Be brief.", "The instructions of unfold")
	ours.pf("push", "out/sieve.s", "with-meta", "--with-meta")
	holdsText(t, "with meta", ours.everything("with-meta"), true, `"meta":{"patient":"smith"}`)
	holdsText(t, "pushing again", string(ours.pf("push", "out/sieve.s", shared, "--with-replies")), true, "sent 5 of 6 files")
	holdsText(t, "with replies", ours.everything("shared"), false, private...)

	// They have another server, no key and no budget.
	ours.pf("export", "out/sieve.s", "rerun.jsonl")
	t.Setenv("WARD_KEY", "")
	idle := llmtest.Script(t, llmtest.Reply{Status: 400})
	for _, from := range []string{"pulled", "smith-ward.csv"} {
		theirs := newWard(t)
		items, _, _ := strings.Cut(theirs.read("smith-ward.csv"), "Case "+filteredCase)
		theirs.write("smith-ward.csv", items)
		holdsText(t, "the pull", string(theirs.pf("pull", shared, "pulled")), true, "Added 26 new replies")
		theirs.pf("run", "p.hcl", "--target", "unfold.s", "--var", "url="+idle.URL, "--var", "budget=0", "--var", "rows="+from)
		theirs.pf("export", "out/unfold.s", "rerun.jsonl")
		if theirs.read("rerun.jsonl") != ours.read("rerun.jsonl") {
			t.Errorf("from %s, their traces are not ours:\n%s", from, theirs.read("rerun.jsonl"))
		}
	}
	if n := len(idle.Requests()); n > 0 {
		t.Errorf("they sent %d requests", n)
	}
}

func (c classroom) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(c.t.Context(), "pf", args...)
	command.Dir = c.dir
	return command
}

func (c classroom) read(name string) string {
	data, err := os.ReadFile(filepath.Join(c.dir, name))
	modeltest.Must(c.t, err)
	return string(data)
}

func TestAPulledModelAnswersAsTheTrainedOne(t *testing.T) {
	c := classroom{t, t.TempDir()}
	model, err := filepath.Abs("../../internal/model/testdata/qwen3")
	modeltest.Must(t, err)
	c.write("smith.csv", "question,A,B,answer,explanation\nWhich?,iron,zinc,B,Zinc heals wounds.\n")
	c.write("p.hcl", fmt.Sprintf(`
		variable "pulled" { default = null }
		source "s" {
		  path = "smith.csv"
		  name = "ward"
		}
		tracer "s" { input = source.s }
		sft "m" {
		  model = %q
		  input = tracer.s
		  lora  = { rank = 2 }
		  learning_rate = 0.1
		}
		predict "a" {
		  model      = [sft.m, var.pulled][var.pulled == null ? 0 : 1]
		  input      = source.s
		  max_tokens = 8
		}`, model))
	c.pf("run", "p.hcl")
	want := c.pf("show", "out/predict.a", "--json")
	c.pf("push", "out/sft.m", "shared")
	c.pf("pull", "shared", "pulled")
	all := c.everything("pulled")
	host, _ := os.Hostname()
	holdsText(t, "a model", all, false, "smith", c.dir, model, "."+host)
	holdsText(t, "a model", all, true, "adapter/adapter_model.safetensors", "not a medical device", "| ward | 1 | not stated |", dataset.ManifestFile)
	c.pf("run", "p.hcl", "--var", "pulled=pulled", "--target", "predict.a", "--store", "theirs")
	if got := c.pf("show", "out/predict.a", "--json"); !bytes.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
