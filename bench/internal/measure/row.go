package measure

import (
	"cmp"
	"slices"
	"testing"
)

// Row is one job, done by us and by any peers.
type Row struct {
	Name string
	// Streams, if not 0, has live bytes shown for one stream, and Spans for one span.
	Streams, Spans int
	// Once is for a job too long to repeat.
	Once bool
	// Contenders makes the input and returns those who work on it, ours first.
	Contenders func() []Contender
}

// Contender is one way to do a row's job.
type Contender struct {
	Name string
	// Caveat says how its job differs from ours.
	Caveat string
	Target Target
	Run    func(*testing.T) Sample
}

// Target is how many times as much time and memory as ours a peer should take. 0 sets none.
type Target struct {
	Time, Memory float64
	// SpanBytes is the most that we should hold for each of the row's Spans.
	SpanBytes float64
}

// Result has a contender's medians, and the first fault in its output.
type Result struct {
	Contender
	Sample
	// Ratios has its time over ours for each round, in ascending order.
	Ratios []float64
}

// Compare runs the contenders in turn, starting each round with the next one.
func Compare(t *testing.T, contenders []Contender, rounds int) []Result {
	samples := make([][]Sample, len(contenders))
	for round := range rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			samples[i] = append(samples[i], contenders[i].Run(t))
		}
	}

	results := make([]Result, len(contenders))
	for i, contender := range contenders {
		r := &results[i]
		var nanos, allocations, live []float64
		for round, s := range samples[i] {
			nanos, allocations, live = append(nanos, s.Nanos), append(allocations, s.Allocations), append(live, s.LiveBytes)
			r.Ratios = append(r.Ratios, s.Nanos/samples[0][round].Nanos)
			r.Remark, r.Wrong = s.Remark, cmp.Or(r.Wrong, s.Wrong)
		}
		slices.Sort(r.Ratios)
		r.Contender, r.Nanos, r.Allocations, r.LiveBytes = contender, Median(nanos), Median(allocations), Median(live)
	}
	return results
}

// Median returns the median of at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
