package share

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"maps"
	"reflect"
	"strings"
	"testing"

	"pathfinder/internal/dataset"
	"pathfinder/internal/picture"
)

func TestImagesTravelInShardsOfBoundedSize(t *testing.T) {
	store := t.TempDir()
	var want []testRow
	for i := range 7 {
		row := testRow{ID: fmt.Sprint(i)}
		for j := range i % 3 {
			var file bytes.Buffer
			check(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 8+i, 8+j))))
			row.Images = append(row.Images, must(picture.In(store).Add(file.Bytes())))
		}
		want = append(want, row)
	}
	defer func(before int) { maxImageBytes = before }(maxImageBytes)
	maxImageBytes = 100

	first, second := t.TempDir(), t.TempDir()
	_, err := Push(t.Context(), result(t, [][]testRow{want}, nil), first, Options{Store: t.TempDir(), Logf: quiet})
	wantError(t, err, "name the store that the rows were made with")
	done := must(Push(t.Context(), result(t, [][]testRow{want}, nil), first, Options{Store: store, Logf: quiet}))
	if len(done.Shards) != 3 {
		t.Errorf("there are %d shards", len(done.Shards))
	}
	relayed := must(Push(t.Context(), first, second, Options{Logf: quiet})) // with no store
	var got []testRow
	for _, shard := range relayed.Shards {
		b, imageOf, err := ReadShard(t.Context(), second, shard, "")
		check(t, err)
		for _, row := range must(dataset.Decode[testRow](b)) {
			got = append(got, row)
			for _, name := range row.Images {
				if !bytes.Equal(must(imageOf(name)), must(picture.In(store).Bytes(name))) {
					t.Errorf("%s has changed", name)
				}
			}
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOnlyListedPartsOfAKeyLeave(t *testing.T) {
	want := map[string]string{
		"kind": "source", "setting.license": "MIT", "setting.learning_rate": "2e-05", "setting.lora.rank": "64",
		"model.model": "org/name", "service.judge.setting.model": "Qwen/Qwen3-8B",
	}
	key := maps.Clone(want)
	maps.Copy(key, map[string]string{
		"fact.file.smith.csv": "ab", "setting.where": `row.patient == "smith"`, "setting.command[1]": "12345", "setting.env[\"PIN\"]": "1234",
		"service.teacher.fact.endpoint": "http://gpu7.internal/v1", "setting.columns.id": "mrn", "setting.brand_new": "/home/smith",
		"service.teacher.setting.model": "/home/smith/teacher.gguf", "setting.name": `C:\smith\ward.csv`,
	})
	want["service.teacher.setting.model"], want["setting.name"] = "teacher.gguf", "ward.csv"
	if got := publicKey(key); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := publicAddress(`source.s["/home/smith/a.csv"]`); got != `source.s["a.csv"]` {
		t.Errorf("the address is %s", got)
	}
}

func TestACardKeepsTextAsText(t *testing.T) {
	var c census
	for i := range 100 {
		c.add([]counted{{Source: new(fmt.Sprintf("s%02d", 99-i)), License: new("MIT")}})
	}
	c.add([]counted{{Source: new("a|b\n# <img src=x> [l](u)")}})
	m := &dataset.Manifest{Shards: make([]dataset.File, 1), History: []dataset.Step{{Key: map[string]string{"kind": "extract", "fact.prompt": "```\n# Go"}}}}
	text := string(must(card(m, &c)))
	for _, want := range []string{
		`| a\|b \# &lt;img src=x&gt; [l]\(u) | 1 | not stated |`, "| s00 | 1 | MIT |", "| others | 61 | MIT |", "````text\n```\n# Go\n````",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
