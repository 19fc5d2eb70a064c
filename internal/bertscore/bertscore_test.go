package bertscore

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/stage"
)

const models = "../model/testdata"

var must = modeltest.Must

// fixture is the tiny model, and what oracle/roberta_fixture.py had bert-score say.
type fixture struct {
	Settings
	Pairs []Pair
	Cases []struct {
		Layers int
		Prefix bool
		F1     []float64
	}
}

func tiny(t *testing.T) (f fixture) {
	f.Settings = Defaults()
	f.Model = stage.Model{Dir: filepath.Join(models, "roberta")}
	data, err := os.ReadFile(filepath.Join(f.Model.Dir, "expected.json"))
	must(t, err)
	must(t, json.Unmarshal(data, &f))
	return f
}

func prepare(t *testing.T, s Settings) *Scorer {
	scorer, err := s.Prepare(t.Context(), stage.Env{Logf: t.Logf}, stage.Facts{})
	must(t, err)
	t.Cleanup(func() { must(t, scorer.Close()) })
	return scorer
}

func f1(t *testing.T, s *Scorer, pairs ...Pair) []float64 {
	scores, err := s.F1(t.Context(), pairs...)
	must(t, err)
	return scores
}

func near(t *testing.T, got, want []float64, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance }) {
		t.Errorf("F1 = %v, want %v", got, want)
	}
}

func TestEqualsBertScore(t *testing.T) {
	f := tiny(t)
	near(t, f1(t, prepare(t, f.Settings), f.Pairs...), f.Cases[0].F1, 1e-6)
	for _, c := range f.Cases {
		f.Layers, f.PrefixSpace = c.Layers, c.Prefix
		for precision, tolerance := range map[string]float64{"fp32": 1e-6, "bf16": 3e-3} {
			f.Precision = precision
			near(t, f1(t, prepare(t, f.Settings), f.Pairs...), c.F1, tolerance)
		}
	}
}

func TestEmptyAndEqualTexts(t *testing.T) {
	pairs := []Pair{{"", "clear"}, {"clear", " \n"}, {"clear", " clear\n"}, {"", ""}, {"\xff</s>", "\xff</s>"}}
	near(t, f1(t, prepare(t, tiny(t).Settings), pairs...), []float64{0, 0, 1, 0, 1}, 1e-6)
}

func TestAScoreIgnoresOtherPairsCallersAndTheCache(t *testing.T) {
	f, random := tiny(t), rand.New(rand.NewPCG(1, 2))
	words := strings.Fields(f.Pairs[0].Candidate + f.Pairs[2].Candidate)
	text := func() string { return strings.Join(words[random.IntN(8):8+random.IntN(len(words)-8)], " ") }
	pairs := make([]Pair, 3*pairsAtOnce)
	for i := range pairs {
		pairs[i] = Pair{text(), text()}
	}
	together, scorer := f1(t, prepare(t, f.Settings), pairs...), prepare(t, f.Settings)
	f1(t, scorer, pairs[0])
	const room = 20_000
	scorer.network.cache = newCache(room)
	ended, end := context.WithCancel(t.Context())
	end()
	var callers sync.WaitGroup
	for i, p := range pairs {
		callers.Go(func() {
			if i%3 == 0 {
				_, _ = scorer.F1(ended, p) // it must not fail those whom it would have served
			}
			got, err := scorer.F1(t.Context(), p, Pair{p.Reference, p.Candidate})
			if err != nil || got[0] != together[i] || math.Abs(got[1]-got[0]) > 1e-6 {
				t.Errorf("%q and its reverse score %v, %v; want %v", p, got, err, together[i])
			}
		})
	}
	callers.Wait()
	entries, held := scorer.network.cache.entries, 0
	for _, text := range entries.Keys() {
		rows, _ := entries.Peek(text)
		held += cost(text, rows)
	}
	if held == 0 || held > room {
		t.Errorf("the cache holds %d bytes, with room for %d", held, room)
	}
}

func TestTheDefaultsNeedNoHubUntilAReportComes(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	facts := stage.Facts{}
	scorer, err := Defaults().Prepare(t.Context(), stage.Env{}, facts)
	must(t, err)
	if got := fmt.Sprint(facts); !strings.Contains(got, "commit:722cf37b") || !strings.Contains(got, "precision:fp32") {
		t.Errorf("the facts are %s", got)
	}
	near(t, f1(t, scorer), nil, 0)
	if _, err := scorer.F1(t.Context(), Pair{"a", "b"}); err == nil || !strings.Contains(err.Error(), "roberta-large") {
		t.Errorf("with no model: %v", err)
	}
	must(t, scorer.Close())
}

func TestAWrongModelIsNamed(t *testing.T) {
	for want, change := range map[string]func(*Settings){
		"not a model folder":       func(s *Settings) { s.Model.Dir = t.TempDir() },
		`"llama" is not supported`: func(s *Settings) { s.Model.Dir = filepath.Join(models, "llama") },
		"has only 3":               func(s *Settings) { s.Layers = 4 },
	} {
		s := tiny(t).Settings
		change(&s)
		if _, err := prepare(t, s).F1(t.Context(), Pair{"a", "b"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
