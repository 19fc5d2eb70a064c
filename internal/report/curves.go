package report

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Curve is a training metric by step, thinned to at most maxPoints.
type Curve struct {
	Name   string    `json:"name"`
	Steps  []int     `json:"steps"`
	Raw    []float32 `json:"raw"`
	Smooth []float32 `json:"smooth"` // over all the steps, before thinning
}

const maxPoints = 400

// plotted are the metrics that get a curve, in order. Each reward comes at the prefix.
var plotted = []string{"reward", "rewards/", "loss", "mean_token_accuracy", "kl", "completions/mean_length", "grad_norm", "learning_rate"}

func placeOf(metric string) int {
	if strings.HasPrefix(metric, "rewards/") && strings.HasSuffix(metric, "/mean") {
		metric = "rewards/"
	}
	return slices.Index(plotted, metric)
}

func (r *Reader) curves(s *Stage) ([]Curve, error) {
	if s.log == "" {
		return nil, nil
	}
	return Remember(&r.memo, "curves "+s.Address, s.log+stamp(s.log), func() ([]Curve, error) {
		log, err := os.ReadFile(s.log)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return parseCurves(log), err
	})
}

func parseCurves(log []byte) (curves []Curve) {
	byName := map[string]*Curve{}
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) { // the last may be half written
		step := int(gjson.GetBytes(line, "step").Int())
		for name, value := range gjson.ParseBytes(line).ForEach {
			if value.Type != gjson.Number || placeOf(name.Str) < 0 {
				continue
			}
			if byName[name.Str] == nil {
				byName[name.Str] = &Curve{Name: name.Str}
			}
			c := byName[name.Str]
			c.Steps, c.Raw = append(c.Steps, step), append(c.Raw, float32(value.Num))
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(byName), func(a, b string) int { return cmp.Or(placeOf(a)-placeOf(b), cmp.Compare(a, b)) }) {
		c := byName[name]
		if c.Smooth = smooth(c.Raw); name == "learning_rate" { // which has no noise
			c.Smooth = c.Raw
		}
		curves = append(curves, Curve{name, thin(c.Steps), thin(c.Raw), thin(c.Smooth)})
	}
	return curves
}

// smooth is an exponential moving average over about a 25th of the steps,
// corrected for its start as TensorBoard's is.
func smooth(raw []float32) []float32 {
	keep := 1 - 1/max(3, float64(len(raw))/25)
	smoothed := make([]float32, len(raw))
	var sum, weight float64
	for i, v := range raw {
		sum, weight = keep*sum+float64(v), keep*weight+1
		smoothed[i] = float32(sum / weight)
	}
	return smoothed
}

// thin keeps evenly spaced values, the first and the last among them.
func thin[T any](values []T) []T {
	if len(values) <= maxPoints {
		return values
	}
	kept := make([]T, maxPoints)
	for i := range kept {
		kept[i] = values[i*(len(values)-1)/(maxPoints-1)]
	}
	return kept
}
