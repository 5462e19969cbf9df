package gauge

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/dataseries"
)

const (
	// firstTimeout is for a stream whose period is not known yet: two and a half
	// times the SDKs' default period.
	firstTimeout = int64(150 * time.Second)
	// minTimeout allows for jitter in the delivery of very frequent reports.
	minTimeout = int64(5 * time.Second)
	// retention is how long a stream is remembered once it has stopped counting. That
	// keeps late reports from reviving it, and lets a slow one show its period.
	retention = int64(15 * time.Minute)
)

// stream is what a Combiner remembers of a stream.
type stream struct {
	id    StreamID
	clock clock
	// last is the report that holds now.
	last sample
	// lastSeen is when, on our clock, the stream was last known to be there.
	lastSeen int64
	// timeout is how long after that it still counts, or 0 if its period is unknown.
	timeout int64
}

// expiry returns when the stream stops counting, unless it reports again. guess
// stands in for an unknown timeout.
func (st *stream) expiry(guess int64) int64 { return st.lastSeen + st.timeoutOr(guess) }

// period undoes timeoutFor.
func (st *stream) period(guess int64) int64 { return st.timeoutOr(guess) / 5 * 2 }

func (st *stream) timeoutOr(guess int64) int64 {
	if st.timeout == 0 {
		return guess
	}
	return st.timeout
}

// timeline lays out the streams of one window as step series, one at a time.
type timeline struct {
	start, end int64
	guess      int64 // the timeout for streams whose own is unknown
	skews      skews
	// steps holds the series of the streams, end to end. The current one starts at first.
	steps dataseries.Table[combined]
	first int
}

// replay applies a stream's segments to it, and returns its series, which has at least
// one point and none before the window's start.
func (t *timeline) replay(st *stream, segments []segment) dataseries.Table[combined] {
	t.first = len(t.steps)
	t.step(t.start, st.last)
	before, needed := st.timeout, int64(0)
	for _, r := range segments {
		shift := t.skews.shift(r)
		for i, s := range r.samples {
			needed = max(needed, t.apply(st, s, s.time+shift, r.fresh && i == 0))
		}
	}
	// The timeout falls slowly, since two reports close together prove little.
	if needed > 0 && st.timeout > 0 {
		st.timeout = max(needed, before/2)
	}
	if expiry := st.expiry(t.guess); expiry <= t.end {
		t.step(expiry, sample{hole: true})
	}
	return t.steps[t.first:]
}

// apply takes a stream's next report, made at `at` on our clock. It returns the
// timeout that the gap before the report calls for, or 0 if that tells nothing.
func (t *timeline) apply(st *stream, s sample, at int64, freshClock bool) (needed int64) {
	expiry := st.expiry(t.guess)
	if !freshClock && s.time <= st.last.time {
		// Under one time, a new value replaces the old: the clock may be stuck.
		if s.time < st.last.time || s.hole == st.last.hole && s.value == st.last.value {
			// Old news shows that a stream is still there, but does not bring it back.
			if s.arrival <= expiry {
				st.lastSeen = max(st.lastSeen, s.arrival)
			}
			return 0
		}
	}
	if !freshClock && !s.thinned {
		needed = timeoutFor(s.time-st.last.time, s.arrival-st.last.arrival)
	}
	if at > expiry && !s.thinned {
		t.step(expiry, sample{hole: true})
		if st.timeout > 0 || at > expiry+retention {
			// An outage or a longer period: the next gap will tell which.
			st.timeout, needed = 0, 0
		}
	}
	t.step(at, s)
	st.timeout = max(st.timeout, needed)
	s.arrival = max(s.arrival, st.last.arrival)
	st.last, st.lastSeen = s, max(st.lastSeen, at, s.arrival)
	return needed
}

// timeoutFor lets a stream miss two reports, given the gap between two of them on
// its clock and on ours. Ours is the longer when they are delivered in batches.
func timeoutFor(theirs, ours int64) int64 {
	if clockJumped := theirs > ours+tolerance; theirs == 0 || clockJumped {
		return 0
	}
	return max(theirs*5/2, ours*5/4, minTimeout)
}

// step makes s hold from `at`. If that is not after the last step, s replaces it.
func (t *timeline) step(at int64, s sample) {
	p := dataseries.Point[combined]{Time: at, Hole: s.hole}
	if !s.hole {
		p.Value = combined{value: s.value, streams: 1}
	}
	if last := len(t.steps) - 1; last >= t.first && at <= t.steps[last].Time {
		p.Time, t.steps = t.steps[last].Time, t.steps[:last]
	}
	t.steps = append(t.steps, p)
}
