package gauge

import (
	"cmp"
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/dataseries"
)

// Reading is the level of a fleet in one window.
type Reading struct {
	// Last is the level at the window's end, if Present.
	Last float64
	// Min and Max are the extremes of the level while any source counted, if Seen.
	// Unless they were asked for, they are 0.
	Min, Max float64
	// Present says that some source counts at the window's end, and Seen that one
	// did at some time in the window.
	Present, Seen bool
}

// Fleet remembers the sources of one level between windows. The zero value has none.
//
// A source counts from a report until a hole, or until it has been silent for two
// and a half of its periods. Before it has shown a period, it is taken to report as
// often as the most frequent source that has, but no more than once a minute.
// One that no longer counts is forgotten 15 minutes later.
type Fleet struct {
	members []member // by source, so that sums round alike in any order of arrival
}

// Advance applies the reports of the window from start to end, which follows the
// last one given, and returns its reading. It leaves w alone.
//
// A report takes effect at its own time, or at start if it was made before. Times
// more than a minute from ours are first shifted onto our clock.
func (f *Fleet) Advance(w *Window, start, end int64, how Combine, extremes bool) Reading {
	f.enrol(w)
	guess := f.guessPatience()
	series := f.replay(w, timeline{start: start, end: end, guess: guess})
	f.members = slices.DeleteFunc(f.members, func(m member) bool { return m.expiry(guess)+memory <= end })
	if len(f.members) < cap(f.members)/4 {
		f.members = slices.Clone(f.members)
	}
	return read(series, how, extremes)
}

// enrol adds the sources of w that are new.
func (f *Fleet) enrol(w *Window) {
	known := len(f.members)
	for _, t := range w.tracks {
		_, found := slices.BinarySearchFunc(f.members[:known], t.source, func(m member, s Source) int { return m.source.compare(s) })
		if !found {
			f.members = append(f.members, member{source: t.source, last: sample{hole: true}})
		}
	}
	if len(f.members) > known {
		slices.SortFunc(f.members, func(a, b member) int { return a.source.compare(b.source) })
	}
}

func (s Source) compare(other Source) int {
	return cmp.Or(cmp.Compare(s[0], other[0]), cmp.Compare(s[1], other[1]))
}

func (f *Fleet) guessPatience() int64 {
	var least int64
	for i := range f.members {
		if p := f.members[i].patience; p > 0 && (least == 0 || p < least) {
			least = p
		}
	}
	return max(least, firstPatience)
}

// replay applies w to the members, and returns the series of those that count at
// some time in it.
func (f *Fleet) replay(w *Window, t timeline) []dataseries.Table[tally] {
	reports := 0
	for _, track := range w.tracks {
		reports += len(track.samples)
	}
	samples, runs := make([]sample, 0, reports), make([]run, 0, len(w.tracks))
	firstRun := make([]int, len(f.members)+1)
	for i := range f.members {
		m := &f.members[i]
		own := len(samples)
		samples = append(samples, w.samplesOf(m.source)...)
		runs = m.clock.split(runs, samples[own:], m.period(t.guess))
		firstRun[i+1] = len(runs)
	}

	t.skews, t.steps = skewsOf(runs), make(dataseries.Table[tally], 0, reports+len(f.members))
	series := make([]dataseries.Table[tally], 0, len(f.members))
	for i := range f.members {
		steps := t.replay(&f.members[i], runs[firstRun[i]:firstRun[i+1]])
		if slices.ContainsFunc(steps, func(p dataseries.Point[tally]) bool { return !p.Hole }) {
			series = append(series, steps)
		}
	}
	return series
}

// read combines series that each have a value at some time.
func read(series []dataseries.Table[tally], how Combine, extremes bool) Reading {
	if len(series) == 0 {
		return Reading{}
	}
	r := Reading{Seen: true}
	if last := how.last(series); last.sources > 0 {
		r.Last, r.Present = how.level(last), true
	}
	if extremes {
		r.Min, r.Max = math.Inf(1), math.Inf(-1)
		for _, p := range how.union(nil, series) {
			if !p.Hole {
				r.Min, r.Max = min(r.Min, how.level(p.Value)), max(r.Max, how.level(p.Value))
			}
		}
	}
	return r
}
