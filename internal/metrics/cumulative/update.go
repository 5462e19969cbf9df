package cumulative

import (
	"slices"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/doubt"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/metrics/refusal"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

// senderUpdate is the work on one sender of a request, under its shard's lock.
type senderUpdate struct {
	*Tracker
	*shard
	now    seconds
	batch  *batch.Batch
	sender *batch.Sender
	// watch is nil if the sender has no cumulative point, or there is no room for one.
	watch    *watch
	watchKey attr.ID
	// resource is the watch of the whole resource, which differs from that of one twin.
	resource *watch
	payer    payer
	// restoring says that the entries come from a save, and evicted that one has just had to go.
	restoring, evicted bool
	evidence           evidence
	decided            decisions

	// The run under way.
	run    *batch.Run
	owner  uint16
	doubts [doubt.Reasons]uint32
	// hasDoubts spares a look at doubts after each run.
	hasDoubts bool

	// hasContinuing says that some stream has come that was in two earlier exports.
	hasContinuing bool
	// beginners are judged last, when all their company is known.
	beginners []beginner
	// company and relatives are worked out when first needed.
	company   *company
	relatives *instance
}

func (v *senderUpdate) update() {
	v.watchSender()
	for i := range v.sender.Runs {
		if v.enterRun(&v.sender.Runs[i]); v.run.Cumulative {
			v.subtractRun()
		} else if v.run.Kind.IsGauge() {
			v.holdRun()
		}
	}
	v.judgeBeginners()
	v.enterRun(nil)
}

// enterRun reports the doubts of the run before.
func (v *senderUpdate) enterRun(run *batch.Run) {
	if v.hasDoubts {
		for reason, points := range v.doubts {
			if points > 0 {
				v.settings.Doubts.Add(doubt.Case{Reason: doubt.Reason(reason), Tenant: v.batch.Tenant, Service: v.sender.Service, Metric: v.run.Name}, uint64(points))
			}
		}
		v.doubts, v.hasDoubts = [doubt.Reasons]uint32{}, false
	}
	if v.run = run; run != nil {
		v.owner = uint16(1 + run.RuleIndex())
	}
}

func (v *senderUpdate) report(reason doubt.Reason) {
	if reason != doubt.None {
		v.doubts[reason]++
		v.hasDoubts = true
	}
}

func (v *senderUpdate) subtractRun() {
	var (
		rise   float64
		latest [histogram.PrefetchPoints]*incarnation
	)
	for first := 0; first < len(v.run.Points); first += histogram.PrefetchPoints {
		group := v.run.Points[first:min(first+histogram.PrefetchPoints, len(v.run.Points))]
		v.prefetch(group, &latest)
		for i := range group {
			p, l := &group[i], latest[i]
			if p.Outcome == batch.NoValue {
				continue
			}
			continued := l.continuedBy(p)
			if continued {
				v.advance(p.Stream, l, first+i)
			} else {
				v.place(first + i)
			}
			if !continued || v.evicted {
				// An incarnation that was looked up may have moved or gone.
				clear(latest[i:])
				v.evicted = false
			}
			if p.Outcome == batch.Counted {
				rise += v.run.Amount(p)
			}
		}
	}
	if m := v.paceOfRun(); m != nil {
		m.grow(rise)
	}
}

// observe sets o to a point as l's track sees it, except for its step. Returning it would cost a copy for every point.
func (v *senderUpdate) observe(o *observation, l *incarnation, p *batch.Point) {
	o.start, o.time, o.total, o.baseline, o.paired = p.Start, p.Time, v.run.Amount(p), l.amount(), v.sender.Paired
}

// advance takes the next point of an incarnation.
func (v *senderUpdate) advance(key attr.ID, l *incarnation, index int) {
	v.preserve(key, l)
	v.see(l)
	p, kind, previous, open := &v.run.Points[index], v.run.Kind, l.time, l.trial
	var o observation
	v.observe(&o, l, p)
	bytes := l.histogram.Bytes()
	if !l.accepts(&o, v.now.setRight(l.time, p.Time)) {
		result := l.late(&o)
		if p.Outcome = batch.Stale; open != nil {
			result = v.decided.take(open, result)
			v.resize(key, l)
		}
		v.report(result.doubt)
		return
	}
	v.watch.continues(previous, p.Time, v.sender.Paired)
	v.hasContinuing = v.hasContinuing || l.points >= watchedExports && previous < v.sender.Time

	// A steady stream that rose needs no second look at its buckets.
	if open == nil {
		o.step = l.advance(p, kind)
	} else {
		o.step, v.evidence.vanished, v.evidence.hasTwins = l.compare(p, kind), v.watch.lostStreamsSince(open.export), v.hasTwins()
	}
	result := l.next(&o, &v.evidence)
	if open != nil || o.step != histogram.Rose {
		result = v.moveBaseline(l, p, open, result)
	}
	if result.counts == increase && len(p.Exemplars) > 0 {
		// A cumulative point repeats the exemplars of earlier exports.
		p.Exemplars = slices.DeleteFunc(p.Exemplars, func(e batch.Exemplar) bool { return e.Time != 0 && e.Time <= previous })
	}
	if result != (verdict{counts: increase}) {
		v.carryOut(key, l, index, result)
	}
	if open != nil || l.trial != nil || l.histogram.Bytes() != bytes {
		v.resize(key, l)
	}
}

// moveBaseline does to the totals, and to what waits under the trial that was open, as a verdict says. It returns what is left to do.
func (v *senderUpdate) moveBaseline(l *incarnation, p *batch.Point, open *trial, result verdict) verdict {
	if open != nil {
		result = v.decided.take(open, result)
	}
	if result.does(goBack) {
		l.totals, open.before = open.before, totals{}
	}
	if result.does(setAside) {
		l.trial.before, l.totals = l.totals, totals{}
	}
	switch {
	case result.does(keepBaseline):
	case result.counts != increase:
		l.set(p, v.run.Kind)
	case l.advance(p, v.run.Kind) != histogram.Rose:
		// The total is above the one that was set aside, but some bucket is not.
		l.set(p, v.run.Kind)
		result.counts, result.doubt = nothing, doubt.SeveralWriters
	}
	return result
}

// carryOut sets a point's outcome, and holds it back if it must wait.
func (v *senderUpdate) carryOut(key attr.ID, l *incarnation, index int, result verdict) {
	p := &v.run.Points[index]
	v.report(result.doubt)
	if result.does(wait) {
		v.wait(key, l, index)
		v.batch.Waiting++
	}
	if p.Outcome = batch.Counted; result.counts == nothing || result.does(wait) {
		p.Outcome = batch.Baseline
	}
}

// see notes that a point of l has come.
func (v *senderUpdate) see(l *incarnation) {
	v.claim(&l.entry, 1)
	if l.owner != v.owner && v.owner != 0 {
		v.setOwner(l, v.owner)
	}
}

// add makes an entry, or returns nil at the limit.
func (v *senderUpdate) add(key attr.ID) *incarnation {
	if !v.payer.streams.Admits(int64(v.settings.MaxStreams)) || !v.hasRoom() {
		return nil
	}
	l := &incarnation{entry: entry{seen: v.now}, epoch: v.epoch}
	v.payer.take(&l.entry, 1)
	v.payer.charge(&l.entry, l.size())
	v.incarnations.Put(key, l)
	return l
}

// hold returns the entry under key, making it if need be, or nil at the limit.
func (v *senderUpdate) hold(key attr.ID) *incarnation {
	return v.holdFound(key, v.incarnations.Get(key))
}

// holdFound is hold, given what the table has under key.
func (v *senderUpdate) holdFound(key attr.ID, l *incarnation) *incarnation {
	if l == nil {
		l = v.add(key)
	}
	if l != nil {
		v.preserve(key, l)
		v.see(l)
	}
	return l
}

func (v *senderUpdate) refuse(p *batch.Point) {
	p.Outcome = batch.Refused
	v.batch.Reject(&v.run.Metric, v.lack(), !v.run.Consumed())
}

// lack names the limit that leaves no room for a stream.
func (v *senderUpdate) lack() refusal.Reason {
	if !v.payer.streams.Admits(int64(v.settings.MaxStreams)) {
		return refusal.MaxStreams
	}
	v.payer.account.Hit()
	return refusal.Memory
}
