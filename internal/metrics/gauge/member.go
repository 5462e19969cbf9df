package gauge

import (
	"time"

	"github.com/otelsketch/otelsketch/internal/dataseries"
)

const (
	// firstPatience is for a source whose period is not known yet: two and a half
	// times the SDKs' default period.
	firstPatience = int64(150 * time.Second)
	// minPatience allows for jitter in the delivery of very frequent reports.
	minPatience = int64(5 * time.Second)
	// memory is how long a source is remembered once it has stopped counting. That
	// keeps late reports from reviving it, and lets a slow one show its period.
	memory = int64(15 * time.Minute)
)

// member is what a Fleet remembers of a source.
type member struct {
	source Source
	clock  clock
	// last is the report that holds now.
	last sample
	// heard is when, on our clock, the source was last known to be there.
	heard int64
	// patience is how long after that it still counts, or 0 if its period is unknown.
	patience int64
}

// expiry returns when the source stops counting, unless it reports again. guess
// stands in for an unknown patience.
func (m *member) expiry(guess int64) int64 { return m.heard + m.patienceOr(guess) }

// period undoes patienceFor.
func (m *member) period(guess int64) int64 { return m.patienceOr(guess) / 5 * 2 }

func (m *member) patienceOr(guess int64) int64 {
	if m.patience == 0 {
		return guess
	}
	return m.patience
}

// timeline lays out the sources of one window as step series, one at a time.
type timeline struct {
	start, end int64
	guess      int64 // the patience for sources whose own is unknown
	skews      skews
	// steps holds the series of the sources, end to end. The current one starts at first.
	steps dataseries.Table[tally]
	first int
}

// replay applies a source's runs to it, and returns its series, which has at least
// one point and none before the window's start.
func (t *timeline) replay(m *member, runs []run) dataseries.Table[tally] {
	t.first = len(t.steps)
	t.step(t.start, m.last)
	before, needed := m.patience, int64(0)
	for _, r := range runs {
		shift := t.skews.shift(r)
		for i, s := range r.samples {
			needed = max(needed, t.apply(m, s, s.time+shift, r.fresh && i == 0))
		}
	}
	// Patience falls slowly, since two reports close together prove little.
	if needed > 0 && m.patience > 0 {
		m.patience = max(needed, before/2)
	}
	if expiry := m.expiry(t.guess); expiry <= t.end {
		t.step(expiry, sample{hole: true})
	}
	return t.steps[t.first:]
}

// apply takes a source's next report, made at `at` on our clock. It returns the
// patience that the gap before the report calls for, or 0 if that tells nothing.
func (t *timeline) apply(m *member, s sample, at int64, freshClock bool) (needed int64) {
	expiry := m.expiry(t.guess)
	if !freshClock && s.time <= m.last.time {
		// Under one time, a new value replaces the old: the clock may be stuck.
		if s.time < m.last.time || s.hole == m.last.hole && s.value == m.last.value {
			// Old news shows that a source is still there, but does not bring it back.
			if s.arrival <= expiry {
				m.heard = max(m.heard, s.arrival)
			}
			return 0
		}
	}
	if !freshClock && !s.thinned {
		needed = patienceFor(s.time-m.last.time, s.arrival-m.last.arrival)
	}
	if at > expiry && !s.thinned {
		t.step(expiry, sample{hole: true})
		if m.patience > 0 || at > expiry+memory {
			// An outage or a longer period: the next gap will tell which.
			m.patience, needed = 0, 0
		}
	}
	t.step(at, s)
	m.patience = max(m.patience, needed)
	s.arrival = max(s.arrival, m.last.arrival)
	m.last, m.heard = s, max(m.heard, at, s.arrival)
	return needed
}

// patienceFor lets a source miss two reports, given the gap between two of them on
// its clock and on ours. Ours is the longer when they are delivered in batches.
func patienceFor(theirs, ours int64) int64 {
	if clockJumped := theirs > ours+tolerance; theirs == 0 || clockJumped {
		return 0
	}
	return max(theirs*5/2, ours*5/4, minPatience)
}

// step makes s hold from `at`. If that is not after the last step, s replaces it.
func (t *timeline) step(at int64, s sample) {
	p := dataseries.Point[tally]{Time: at, Hole: s.hole}
	if !s.hole {
		p.Value = tally{value: s.value, sources: 1}
	}
	if last := len(t.steps) - 1; last >= t.first && at <= t.steps[last].Time {
		p.Time, t.steps = t.steps[last].Time, t.steps[:last]
	}
	t.steps = append(t.steps, p)
}
