package stats

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// Resamples is how many a bootstrap draws.
const Resamples = 10_000

// MaxResampled is the most clusters that are resampled. Beyond it the resampled
// means are normal to within the bootstrap's own noise, and that limit is used.
const MaxResampled = 5000

// The ways in which a [Mean] gets its interval.
const (
	Bootstrap = "bootstrap"
	Normal    = "normal"
	None      = "none" // all its rows are in one cluster
)

// Mean is the mean of some rows, and how it would vary over samples like theirs.
type Mean struct {
	Value  float64
	Rows   int
	Method string

	clusters int // that have a value
	// For Bootstrap, the mean of each resample; for Normal, each cluster's pull on the mean.
	spread []float64
}

// Means returns the mean of each series, which has a value or NaN for each row.
// Rows with the same number in clusters, counted from 0 without gaps, are
// resampled together. Series with values in the same rows get the same resamples, which pairs them.
func Means(series [][]float64, clusters []int, seed uint64) []Mean {
	n := slices.Max(clusters) + 1
	means := make([]Mean, len(series))
	varying := map[int][]ratio{} // by how many clusters are drawn from
	for i, values := range series {
		r := newRatio(values, clusters, n)
		switch {
		case r.Method == None || r.constant:
		case r.clusters > MaxResampled:
			r.Method, r.spread = Normal, r.pulls()
		default:
			if n > MaxResampled { // a few open questions among many closed ones are far from the limit
				r.dropEmptyClusters()
			}
			r.spread = make([]float64, Resamples)
			varying[len(r.sums)] = append(varying[len(r.sums)], r)
		}
		means[i] = r.Mean
	}
	for n, ratios := range varying {
		resample(ratios, n, seed)
	}
	return means
}

// ratio is a series, added up by cluster.
type ratio struct {
	Mean
	sums, counts []float64
	constant     bool
}

func newRatio(values []float64, clusters []int, n int) ratio {
	r := ratio{Mean: Mean{Method: None}, sums: make([]float64, n), counts: make([]float64, n), constant: true}
	first := -1
	for i, value := range values {
		if math.IsNaN(value) {
			continue
		}
		if first < 0 {
			first = i
		}
		if r.counts[clusters[i]] == 0 {
			r.clusters++
		}
		r.constant = r.constant && value == values[first]
		r.sums[clusters[i]] += value
		r.counts[clusters[i]]++
		r.Value += value
		r.Rows++
	}
	r.Value /= float64(max(r.Rows, 1))
	if r.clusters > 1 {
		r.Method = Bootstrap
	}
	return r
}

func (r *ratio) dropEmptyClusters() {
	var sums, counts []float64
	for c, count := range r.counts {
		if count > 0 {
			sums, counts = append(sums, r.sums[c]), append(counts, count)
		}
	}
	r.sums, r.counts = sums, counts
}

func (r ratio) pulls() []float64 {
	pulls := make([]float64, len(r.sums))
	for c := range pulls {
		pulls[c] = (r.sums[c] - r.Value*r.counts[c]) / float64(r.Rows)
	}
	return pulls
}

func resample(ratios []ratio, n int, seed uint64) {
	alike := make([]int, len(ratios)) // the first ratio with the same counts, as nearly all have
	for i, r := range ratios {
		alike[i] = slices.IndexFunc(ratios, func(other ratio) bool { return slices.Equal(r.counts, other.counts) })
	}
	random, drawn, rows := rand.NewPCG(seed, 0), make([]float64, n), make([]float64, len(ratios))
	for at := range Resamples {
		clear(drawn)
		var unused uint64 // one number has bits enough for three draws
		for i := range n {
			if i%3 == 0 {
				unused = random.Uint64()
			}
			var cluster uint64
			cluster, unused = bits.Mul64(unused, uint64(n))
			drawn[cluster]++
		}
		for i, r := range ratios {
			if alike[i] == i {
				rows[i] = dot(drawn, r.counts)
			}
			r.spread[at] = dot(drawn, r.sums) / rows[alike[i]] // NaN if no row with a value was drawn
		}
	}
}

// Minus is the paired difference of two means from one call of [Means], whose
// series have values in the same rows.
func (m Mean) Minus(other Mean) Mean {
	d := Mean{Value: m.Value - other.Value, Rows: m.Rows, Method: m.Method, clusters: m.clusters}
	if m.spread == nil {
		d.Method = other.Method
	}
	d.spread = make([]float64, max(len(m.spread), len(other.spread)))
	for i := range d.spread {
		d.spread[i] = m.at(i, d.Method) - other.at(i, d.Method)
	}
	return d
}

// at also serves a constant series, which keeps no spread.
func (m Mean) at(i int, method string) float64 {
	switch {
	case m.spread != nil:
		return m.spread[i]
	case method == Normal:
		return 0
	}
	return m.Value
}

// noise is the rounding error below which two means are equal.
const noise = 1e-12

// Interval is the percentile interval.
func (m Mean) Interval() (low, high float64) {
	switch {
	case len(m.spread) == 0:
		return m.Value, m.Value
	case m.Method == Normal:
		return m.Value - z*m.standardError(), m.Value + z*m.standardError()
	}
	draws := slices.DeleteFunc(slices.Clone(m.spread), math.IsNaN)
	outside := int(tail * float64(len(draws)))
	exact := func(bound float64) float64 {
		if math.Abs(bound) < noise {
			return 0
		}
		return bound
	}
	return exact(nth(draws, outside)), exact(nth(draws, len(draws)-1-outside))
}

func (m Mean) standardError() float64 { return math.Sqrt(dot(m.spread, m.spread)) }

// P is the two-sided p of the mean's being 0. It is never less than the chance
// that so few clusters all fall on one side, which resampling them cannot see.
func (m Mean) P() float64 {
	if m.Method == None || math.Abs(m.Value) < noise {
		return 1
	}
	if m.Method == Normal {
		return math.Erfc(math.Abs(m.Value) / m.standardError() / math.Sqrt2)
	}
	below, above := 0, 0
	for _, draw := range m.spread {
		if draw < noise {
			below++
		}
		if draw > -noise {
			above++
		}
	}
	return min(1, 2*max(float64(min(below, above)+1)/(Resamples+1), math.Ldexp(1, -m.clusters)))
}

// nth returns what sorting would put at position k, in linear time. It reorders values.
func nth(values []float64, k int) float64 {
	for len(values) > 1 {
		pivot, i, j := values[k], 0, len(values)-1
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case k <= j:
			values = values[:j+1]
		case k >= i:
			values, k = values[i:], k-i
		default:
			return pivot
		}
	}
	return values[0]
}
