package merge

import "github.com/otelsketch/otelsketch/internal/metrics/aggregate"

// divert returns the overflow series for a point that s has no memory for, or nil. The table's lock must be held.
func (t *Table) divert(o *aggregate.Origin, s *series) *series {
	o.Account.Hit()
	if !s.family.kind.IsGauge() || s.diverted {
		return t.OverflowOf(&s.Key, o, t.joining(s.family))
	}
	// A gauge's streams all move together, or one could count in both series.
	open := &s.windows[t.Open()]
	to := t.spill(o, s, open)
	if to != nil {
		s.diverted, open.diverted = true, true
	}
	return to
}

// spill moves a window of s to the open window of its overflow series, which it returns, or nil if there is none.
// The table's lock must be held.
func (t *Table) spill(o *aggregate.Origin, s *series, win *window) *series {
	to := t.OverflowOf(&s.Key, o, t.joining(s.family))
	if to != nil {
		o.Grow(to.windows[t.Open()].merge(win, &s.family.rule.Sketch, t.exemplarRoom()) - win.bytes())
		*win = window{hadCandidates: win.hadCandidates}
	}
	return to
}

// spareTotal sends a closed window to overflow if there is no memory for the series' total to grow by it.
// It is for tenants that are held back, whose series cannot be given back.
func (t *Table) spareTotal(s *series, closed *window) {
	o := t.originOf(s.family)
	if o.MayGrow(&s.Key) {
		return
	}
	t.Lock()
	defer t.Unlock()
	if t.spill(&o, s, closed) != nil {
		o.Account.Hit()
	}
	o.Settle()
}

// dropIdle removes the series that had no input in the closed window, while their tenant is short of memory or over its share.
// A gauge that was diverted goes at once, so that its streams can come back when there is room.
func (t *Table) dropIdle(w *writer) {
	t.Sweep(func(s *series) bool {
		if s.windows[t.Closed()].hadInput() || s.unsent || s.gaugeOpen || s.derivedOpen && w.HoldsBack(s.family.tenant) ||
			!s.emptied && !s.Account().Crowded() && !t.quota.MustGiveBack(&s.Key, t.Kind) {
			return false
		}
		t.Lock()
		idle := !s.windows[t.Open()].hadInput()
		if idle {
			t.remove(s)
		}
		t.Unlock()
		if idle {
			t.settle(s.family, w.period.End)
			w.endGauges(s)
		}
		return idle
	})
}

// giveBack removes a series that has been written, if its tenant is over its share. What it has got since goes to overflow.
func (t *Table) giveBack(w, after *writer, s *series) bool {
	if !t.quota.MustGiveBack(&s.Key, t.Kind) || w.HoldsBack(s.family.tenant) || !t.removeLive(s) {
		return false
	}
	after.endGauges(s)
	return true
}

func (t *Table) removeLive(s *series) bool {
	o, open := t.originOf(s.family), &s.windows[t.Open()]
	t.Lock()
	defer t.Unlock()
	defer o.Settle()
	if open.hadCandidates && s.contest.top != nil {
		// Some candidates refer to it.
		o.Grow(t.evictAll(s.contest.top))
	}
	if open.used && t.spill(&o, s, open) == nil {
		return false
	}
	t.quota.CountHit(&s.Key)
	t.remove(s)
	return true
}

func (t *Table) remove(s *series) {
	t.Remove(s)
	t.leave(s)
}

// dropSurplusKeepers stops ranking contests of the tenants that are over their share of places, or of memory.
func (t *Table) dropSurplusKeepers() {
	for c := range t.closedKeepers {
		t.Lock()
		switch top := c.top; {
		case top == nil:
		case t.places.Shares.Used() > c.family.places() && t.places.IsExceededBy(top.placeShare):
			t.places.Hits++
			t.dropKeeper(c)
		case top.account.Excess(t.Kind) > 0:
			top.account.Hit()
			t.dropKeeper(c)
		}
		t.Unlock()
	}
}
