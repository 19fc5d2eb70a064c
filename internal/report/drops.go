package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pathfinder/internal/dataset"
)

// Reason is the rows that a stage left out for one reason, particulars aside.
type Reason struct {
	Reason   string   `json:"reason"`
	Filtered bool     `json:"filtered"`
	Rows     int      `json:"rows"`
	Examples []string `json:"examples"`
}

const (
	shownReasons, countedReasons = 12, 2000
	shownExamples                = 3
	reasonBytes, exampleBytes    = 160, 600
	otherReasons                 = "other reasons"
)

// particulars are what differs between rows that are left out for one reason.
var particulars = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|“[^”]*”|\[[^\]]*\]|[^\s:]*[\d/][^\s:,]*|[^\s:]+\.\w{2,4}\b|\b[A-J](?:, [A-J])*\b`)
})

func (r *Reader) reasons(s *Stage) ([]Reason, error) {
	version := s.file(dataset.DropsFile)
	if version == "" {
		return nil, nil
	}
	return Remember(&r.memo, "reasons "+s.Address, version, func() ([]Reason, error) {
		path := filepath.Join(s.dir, dataset.DropsFile)
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		groups := grouping{scrub: r.scrub, byReason: map[reasonKey]*Reason{}}
		for decoder := json.NewDecoder(file); decoder.More(); {
			var d dataset.Drop
			if err := decoder.Decode(&d); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			groups.add(d)
		}
		return groups.commonest(), nil
	})
}

type reasonKey struct {
	pattern  string
	filtered bool
}

type grouping struct {
	scrub         func(string) string
	byReason      map[reasonKey]*Reason
	last, pattern string // runs of one reason are common, and patterns slow
}

func (g *grouping) add(d dataset.Drop) {
	if d.Reason != g.last {
		first, _, _ := strings.Cut(d.Reason, "\n")
		g.last, g.pattern = d.Reason, Clip(particulars().ReplaceAllString(g.scrub(Clip(first, exampleBytes)), "…"), reasonBytes)
	}
	key := reasonKey{g.pattern, d.Filtered}
	if g.byReason[key] == nil && len(g.byReason) >= countedReasons {
		key.pattern = otherReasons
	}
	if g.byReason[key] == nil {
		g.byReason[key] = &Reason{Reason: key.pattern, Filtered: d.Filtered}
	}
	reason := g.byReason[key]
	if reason.Rows += d.Count(); len(reason.Examples) < shownExamples {
		if d.File != "" {
			d.File = filepath.Base(d.File)
		}
		reason.Examples = append(reason.Examples, Clip(g.scrub(d.String()), exampleBytes))
	}
}

// commonest sums the rare reasons up, so that the rows still add up.
func (g *grouping) commonest() (reasons []Reason) {
	others := []Reason{{Reason: otherReasons}, {Reason: otherReasons, Filtered: true}}
	for _, r := range slices.SortedFunc(maps.Values(g.byReason), func(a, b *Reason) int {
		return cmp.Or(b.Rows-a.Rows, cmp.Compare(a.Reason, b.Reason), slices.Compare(a.Examples, b.Examples))
	}) {
		if len(reasons) < shownReasons && r.Reason != otherReasons {
			reasons = append(reasons, *r)
			continue
		}
		other := &others[slices.IndexFunc(others, func(o Reason) bool { return o.Filtered == r.Filtered })]
		if other.Rows += r.Rows; len(other.Examples) < shownExamples {
			other.Examples = append(other.Examples, r.Examples[0])
		}
	}
	return append(reasons, slices.DeleteFunc(others, func(r Reason) bool { return r.Rows == 0 })...)
}

// Clip shortens a text to about so many bytes.
func Clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "…"
}
