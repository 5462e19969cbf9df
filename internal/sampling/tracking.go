package sampling

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/otelsketch/otelsketch/internal/sampling/budget"
	"github.com/otelsketch/otelsketch/internal/sampling/buffer"
	"github.com/otelsketch/otelsketch/sampler"
)

const (
	// maxHalvings keeps a thinned item's weight in bounds.
	maxHalvings = 16
	// runningAfter is the age from which a session's items are past the reach of the budget's share for new ones.
	runningAfter = time.Second
)

// origin says where an item is from. trace is zero if it has none.
type origin struct {
	*tenantState
	trace   buffer.TraceKey
	arrived time.Duration
}

// owner returns who can claim an item in the look-back. A session cannot claim the traces that were thinned out of it.
func (o *origin) owner(d *decision) buffer.Owner {
	owner := buffer.Owner{Trace: ownerOf(o.trace)}
	if d.session.known && d.verdict.reason != Thinned {
		owner.Session = o.mask.idOf(d.session.randomness)
	}
	return owner
}

// charge says which of the budget's rates an item has counted in, so that it can be taken back.
type charge uint8

const (
	offeredRate charge = 1 << iota
	keptRate
	runningRate
	failedRate
	rescuedRate
)

// chargeBudget counts an item in its rates, or with a sign of -1 takes it back.
func (s *Sampler) chargeBudget(c charge, d *decision, sign float64) {
	one := func(rate charge) float64 { return float64(min(c&rate, 1)) }
	offered := one(offeredRate)
	if d.verdict.recording == recordMark {
		offered /= d.session.mark.Fraction()
	}
	s.budget.Charge(budget.Charge{Offered: offered, Kept: one(keptRate), Running: one(runningRate), Failed: one(failedRate), Rescued: one(rescuedRate)}, sign)
}

// name remembers the key of a session.
func (s *Sampler) name(of *tenantState, randomness sampler.Randomness, key shownKey) {
	if r := s.sessions.touch(of, randomness, s.now); r.key == nil {
		s.sessions.setKey(r, newSessionKey(string(s.policy.keys[key.rank]), key.value))
	}
}

// track turns the verdict of the percentage into the last one, by what is remembered of the item's
// session and trace: the budget, the cap and rescue. Each depends only on earlier items, and not on
// whether the hash kept them, so the threshold that it leaves in d is the item's true one.
func (s *Sampler) track(o *origin, d *decision) charge {
	var r *sessionRecord
	if d.session.settled() {
		r = s.sessions.touch(o.tenantState, d.session.randomness, s.now)
		if s.policy.addKey {
			d.key = r.key
		}
	}
	s.budget.Advance(s.now)
	trace := s.admit(o, d, r)
	c := offeredRate
	if d.verdict.reason != Forced && (d.verdict.recording != recordNothing || !d.verdict.keep) {
		c = s.resample(o, d, trace, r)
	} else if d.verdict.keep && d.verdict.reason != EarlierTier && d.verdict.reason != NoTrace {
		d.verdict.rescuedBy = trace.trigger // So that a later tier keeps it with the rest of its session.
	}

	if d.verdict.keep {
		c |= keptRate
	}
	if r != nil {
		if d.verdict.keep && d.verdict.recording != recordNothing && s.now-r.firstSeen >= runningAfter {
			c |= runningRate
		}
		s.countIn(r, d, c, 1)
		s.sessions.rank(r)
	}
	s.chargeBudget(c, d, 1)
	return c
}

func (s *Sampler) countIn(r *sessionRecord, d *decision, c charge, sign int64) {
	if r.items += sign; c&offeredRate == 0 {
		return
	}
	r.counted += sign
	r.load += float64(sign)
	if c&keptRate == 0 && d.verdict.reason != Forced {
		r.noteArchived(sign, s.now)
	}
}

func (r *sessionRecord) noteArchived(items int64, since time.Duration) {
	if r.archived == 0 || since < r.archivedSince {
		r.archivedSince = since
	}
	r.archived += items
}

// untrack takes back the counts of a request that will be sent again.
func (s *Sampler) untrack(r *request) {
	s.lock()
	defer s.mu.Unlock()
	for i := range r.items {
		it := &r.items[i]
		if it.waits {
			continue
		}
		s.chargeBudget(it.charge, &it.decision, -1)
		if record := s.sessions.find(r.state, it.session.randomness); record != nil && it.session.settled() {
			s.countIn(record, &it.decision, it.charge, -1)
		}
	}
}

// admit fixes what holds for a whole session and a whole trace, at the first item of each, and acts on the
// trace's trigger. It returns the trace's state, which is the item's own if the trace is not remembered.
func (s *Sampler) admit(o *origin, d *decision, r *sessionRecord) *session {
	if r != nil && !r.admitted {
		r.admitted, r.floor = true, s.floorUnder(d.session.threshold)
	}
	trace := &d.session
	if r == nil && o.trace.IsZero() {
		return trace
	}
	if entry := o.traces.find(o.trace); entry != nil {
		if !entry.settled() && !entry.keyless || entry.known && r == nil {
			return trace // The item has a verdict of its own, and the trace is not its to decide.
		}
		if entry.admitted && (entry.trigger == noTrigger || entry.rescue != 0) {
			return entry
		}
		trace = o.traces.change(o.trace)
	}

	first := !trace.admitted
	switch trace.admitted = true; {
	case !first:
	case r == nil:
		trace.threshold = max(trace.threshold, s.floorUnder(trace.threshold))
	case s.policy.maxSessionItems > 0:
		trace.halvings = uint8(min(r.counted/s.policy.maxSessionItems, maxHalvings))
	}
	if trace.trigger != noTrigger && trace.rescue == 0 && s.policy.rescues {
		s.rescue(o, d, trace, r)
	} else if first && trace.late && r != nil {
		s.reunite(o, trace, r)
	}
	return trace
}

// floorUnder returns the budget's threshold for a new session, or KeepAll if the percentage keeps no more than that.
func (s *Sampler) floorUnder(ceiling sampler.Threshold) sampler.Threshold {
	if share := s.budget.Share(); share < ceiling.Fraction() {
		return thresholdOfShare(share)
	}
	return sampler.KeepAll
}

func thresholdOfShare(share float64) sampler.Threshold {
	return sampler.KeepNone - sampler.Threshold(min(share, 1)*float64(sampler.KeepNone))
}

// thinnedOut draws for a whole trace. The draw is secret, so it is independent of any other sampler's.
func thinnedOut(trace buffer.TraceKey, halvings uint8) bool {
	if halvings == 0 {
		return false
	}
	draw := ownerOf(trace)
	if draw == 0 {
		draw = rand.Uint64()
	}
	return bits.LeadingZeros64(draw) < int(halvings)
}

// resample applies the thresholds of the budget and of rescue, and the cap.
func (s *Sampler) resample(o *origin, d *decision, trace *session, r *sessionRecord) charge {
	usual := d.session.threshold
	switch {
	case r != nil:
		usual = max(usual, r.floor)
	case d.verdict.recording == recordNothing:
		usual = sampler.KeepNone // missing_key is drop.
	default:
		usual = max(usual, trace.threshold)
	}
	threshold, by := usual, noTrigger
	if rescue, trigger := rescueOf(trace, r); trigger != noTrigger {
		threshold, by = min(usual, rescue), trigger
	}

	randomness := d.session.randomness
	d.session.threshold, d.session.halvings = threshold, trace.halvings
	if thinnedOut(o.trace, trace.halvings) {
		d.verdict = verdict{recording: d.verdict.recording, reason: Thinned}
		return 0
	}
	c := offeredRate
	if by != noTrigger {
		c |= failedRate
	}
	if d.verdict.keep = threshold.Keeps(randomness); !d.verdict.keep || by == noTrigger {
		return c
	}
	d.verdict.rescuedBy, d.verdict.recording = by, cmp.Or(d.verdict.recording, recordTraceID)
	if !usual.Keeps(randomness) {
		c, d.verdict.reason = c|rescuedRate, Rescued
	}
	return c
}

// cutSessions drops the running sessions with the lowest hashes, if they alone are far over the budget.
func (s *Sampler) cutSessions() {
	s.budget.Advance(s.now)
	part := s.budget.Cut()
	if part == 1 {
		return
	}
	ceiling := s.policy.schedule.now()
	var running []*sessionRecord
	load := 0.0
	for r := range s.allSessions {
		if r.admitted && r.keeps(ceiling) {
			running, load = append(running, r), load+r.loadAt(s.now)
		}
	}
	slices.SortFunc(running, func(a, b *sessionRecord) int { return cmp.Compare(b.randomness, a.randomness) })
	room := part * load
	first := slices.IndexFunc(running, func(r *sessionRecord) bool {
		room -= r.loadAt(s.now)
		return room < 0
	})
	if first < 0 {
		return
	}

	// Idle sessions are spared, since cutting them would save nothing.
	threshold, cut := sampler.Threshold(running[first].randomness+1), 0
	for _, r := range running[first:] {
		if s.now-r.lastSeen < loadWindow {
			cut++
		}
	}
	for r := range s.allSessions {
		if r.admitted && s.now-r.lastSeen < loadWindow {
			r.floor, r.rescue = max(r.floor, threshold), max(r.rescue, threshold)
			s.sessions.changed(r)
		}
	}
	s.sessionsCut += int64(cut)
	s.logger.Warn("Running sessions alone took more than twice sampling::budget, so those with the lowest hashes are cut. "+
		"Raise the budget, or set max_session_items if a few sessions are very large.", zap.Int("sessions", cut))
}
