package gauge

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

// tolerance is how far two clocks may seem to differ and still count as one. Within
// it, a wrong clock cannot be told from slow delivery.
const tolerance = int64(time.Minute)

// lag is the time of delivery plus however much the stream's clock is behind ours.
func (s sample) lag() int64 { return s.arrival - s.time }

func (s sample) isAhead() bool { return s.lag() < -tolerance }

// clock follows the times that one stream puts on its reports, to notice when its
// clock is set. Otherwise one report dated years ahead would outrank all later ones.
type clock struct {
	// newest has the latest time since the clock was last set. Its time is 0 before
	// the first report.
	newest sample
	// firstLate is the first of the reports since then that seem very late, and keep pace.
	firstLate sample
}

// observe takes the stream's next report to arrive, and tells whether the clock was
// set before it.
func (c *clock) observe(s sample, period int64) (wasSet bool) {
	switch {
	case c.newest.time == 0:
		wasSet = true
	case s.time >= c.newest.time:
		wasSet = s.isAhead() && s.lag() < c.newest.lag()-tolerance
	case s.lag() <= c.newest.lag()+tolerance:
		return false
	case c.newest.isAhead() && !s.isAhead(), !c.newest.hole && c.wasSetBack(s, period):
		wasSet = true
	default:
		return false
	}
	c.newest, c.firstLate = s, sample{}
	return wasSet
}

// wasSetBack tells a clock that was set back from late reports: newer ones are
// overdue, and the old ones keep pace with our clock.
func (c *clock) wasSetBack(s sample, period int64) bool {
	ours, theirs := s.arrival-c.firstLate.arrival, s.time-c.firstLate.time
	if c.firstLate.time == 0 || theirs < ours-ours/8 || theirs > ours+ours/8 {
		c.firstLate = s
		return false
	}
	return ours > period/2 && s.arrival-c.newest.arrival > period*3/2
}

// segment is a stretch of one stream's reports during which its clock was not set.
type segment struct {
	samples []sample // by time
	lag     int64    // the least of any sample
	// fresh says that the times cannot be compared with those before the segment.
	fresh bool
}

// split appends to segments those of samples, which it reorders.
func (c *clock) split(segments []segment, samples []sample, period int64) []segment {
	slices.SortStableFunc(samples, func(a, b sample) int { return cmp.Compare(a.arrival, b.arrival) })
	first := len(segments)
	for i, s := range samples {
		if wasSet := c.observe(s, period); wasSet || i == 0 {
			segments = append(segments, segment{samples: samples[i:i], lag: s.lag(), fresh: wasSet})
		}
		r := &segments[len(segments)-1]
		r.samples, r.lag = r.samples[:len(r.samples)+1], min(r.lag, s.lag())
	}
	for _, r := range segments[first:] {
		slices.SortStableFunc(r.samples, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
	}
	return segments
}

// skews lists, in rising order, the clocks of a window that are not ours, each by
// its least lag. Sources whose lags are close share a clock, so that their reports
// stay in step even if it is our own clock that is wrong.
type skews []int64

func isSkewed(lag int64) bool { return lag < -tolerance || lag > tolerance }

func skewsOf(segments []segment) skews {
	var lags []int64
	for _, r := range segments {
		if isSkewed(r.lag) {
			lags = append(lags, r.lag)
		}
	}
	slices.Sort(lags)
	clocks := skews(lags[:0])
	for _, lag := range lags {
		if len(clocks) == 0 || lag > clocks[len(clocks)-1]+tolerance {
			clocks = append(clocks, lag)
		}
	}
	return clocks
}

// shift returns what to add to the times of one of the window's segments to put them
// on our clock.
func (s skews) shift(r segment) int64 {
	if !isSkewed(r.lag) {
		return 0
	}
	return s[sort.Search(len(s), func(i int) bool { return s[i] > r.lag })-1]
}
