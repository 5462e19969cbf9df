package gauge

import (
	"cmp"
	"math"
	"slices"

	"github.com/otelsketch/otelsketch/internal/dataseries"
)

// Reading is the combined gauge in one window.
type Reading struct {
	// Last is the combined value at the window's end, if Present.
	Last float64
	// Min and Max are the extremes of the combined value while any stream counted, if Seen.
	// Unless they were asked for, they are 0.
	Min, Max float64
	// Present says that some stream counts at the window's end, and Seen that one
	// did at some time in the window.
	Present, Seen bool
}

// Combiner remembers the streams of one gauge between windows. The zero value has none.
//
// A stream counts from a report until a hole, or until it has been silent for two
// and a half of its periods. Before it has shown a period, it is taken to report as
// often as the most frequent stream that has, but no more than once a minute.
// One that no longer counts is forgotten 15 minutes later.
type Combiner struct {
	streams []stream // by stream, so that sums round alike in any order of arrival
}

// Advance applies the reports of the window from start to end, which follows the
// last one given, and returns its reading. It leaves w alone.
//
// A report takes effect at its own time, or at start if it was made before. Times
// more than a minute from ours are first shifted onto our clock.
func (c *Combiner) Advance(w *Window, start, end int64, how Combine, extremes bool) Reading {
	c.addNewStreams(w)
	guess := c.guessTimeout()
	series := c.replay(w, timeline{start: start, end: end, guess: guess})
	c.streams = slices.DeleteFunc(c.streams, func(st stream) bool { return st.expiry(guess)+retention <= end })
	if len(c.streams) < cap(c.streams)/4 {
		c.streams = slices.Clone(c.streams)
	}
	return read(series, how, extremes)
}

// addNewStreams adds the streams of w that are new.
func (c *Combiner) addNewStreams(w *Window) {
	known := len(c.streams)
	for _, t := range w.tracks {
		if _, found := search(c.streams[:known], t.id); !found {
			c.streams = append(c.streams, stream{id: t.id, last: sample{hole: true}})
		}
	}
	if len(c.streams) > known {
		slices.SortFunc(c.streams, func(a, b stream) int { return a.id.compare(b.id) })
	}
}

func search(streams []stream, id StreamID) (at int, found bool) {
	return slices.BinarySearchFunc(streams, id, func(st stream, s StreamID) int { return st.id.compare(s) })
}

func (s StreamID) compare(other StreamID) int {
	return cmp.Or(cmp.Compare(s[0], other[0]), cmp.Compare(s[1], other[1]))
}

func (c *Combiner) guessTimeout() int64 {
	var least int64
	for i := range c.streams {
		if p := c.streams[i].timeout; p > 0 && (least == 0 || p < least) {
			least = p
		}
	}
	return max(least, firstTimeout)
}

// replay applies w to the streams, and returns the series of those that count at
// some time in it.
func (c *Combiner) replay(w *Window, t timeline) []dataseries.Table[combined] {
	reports := 0
	for _, track := range w.tracks {
		reports += len(track.samples)
	}
	samples, segments := make([]sample, 0, reports), make([]segment, 0, len(w.tracks))
	firstSegment := make([]int, len(c.streams)+1)
	for i := range c.streams {
		st := &c.streams[i]
		own := len(samples)
		samples = append(samples, w.samplesOf(st.id)...)
		segments = st.clock.split(segments, samples[own:], st.period(t.guess))
		firstSegment[i+1] = len(segments)
	}

	t.skews, t.steps = skewsOf(segments), make(dataseries.Table[combined], 0, reports+len(c.streams))
	series := make([]dataseries.Table[combined], 0, len(c.streams))
	for i := range c.streams {
		steps := t.replay(&c.streams[i], segments[firstSegment[i]:firstSegment[i+1]])
		if slices.ContainsFunc(steps, func(p dataseries.Point[combined]) bool { return !p.Hole }) {
			series = append(series, steps)
		}
	}
	return series
}

// read combines series that each have a value at some time.
func read(series []dataseries.Table[combined], how Combine, extremes bool) Reading {
	if len(series) == 0 {
		return Reading{}
	}
	r := Reading{Seen: true}
	if last := how.last(series); last.streams > 0 {
		r.Last, r.Present = how.value(last), true
	}
	if extremes {
		r.Min, r.Max = math.Inf(1), math.Inf(-1)
		for _, p := range how.union(nil, series) {
			if !p.Hole {
				r.Min, r.Max = min(r.Min, how.value(p.Value)), max(r.Max, how.value(p.Value))
			}
		}
	}
	return r
}
