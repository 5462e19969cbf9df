package cumulative

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelsketch/otelsketch/internal/metrics/batch"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/attr"
)

const (
	// leap is the distance at which one of two timestamps must be wrong, so that
	// neither can be called the later.
	leap = uint64(24 * time.Hour)
	// skew is how far a sound clock may be ahead of ours.
	skew = int64(time.Minute)
)

// incarnation is a stream from one start to the next. A stream's latest life is kept
// under the stream's ID, and its others under lifeKey.
type incarnation struct {
	start, time int64
	// seen is when its last point arrived, and period how long after the one before.
	seen, period seconds
	epoch        uint32
	// owner is one more than the view of its rule, or 0 while that is not known.
	owner uint32
	// begun is false while the entry only holds a place.
	begun bool
	// known says that start is a real start time.
	known bool
	// other says that the life is kept under its lifeKey.
	other     bool
	number    batch.Number
	histogram histogram.Baseline
}

func incarnationKey(stream attr.ID, start int64) attr.ID { return stream.Bind(uint64(start), 0) }

func startIsKnown(p *batch.Point) bool { return p.Start != 0 && p.Start != p.Time }

// continuedBy reports whether p is of the life l, which may be nil.
func (l *incarnation) continuedBy(p *batch.Point) bool {
	return l != nil && l.begun && l.start == p.Start
}

func (l *incarnation) begin(p *batch.Point, kind batch.Kind) {
	l.start, l.time, l.begun, l.known = p.Start, p.Time, true, startIsKnown(p)
	if kind == batch.Histogram {
		l.histogram.Set(p.Histogram)
	} else {
		l.number = p.Number
	}
}

// compare orders a point's total against the life's.
func (l *incarnation) compare(p *batch.Point, kind batch.Kind) int {
	if kind == batch.Histogram {
		return cmp.Compare(p.Histogram.Count, l.histogram.Count())
	}
	return cmp.Compare(p.Number.Minus(l.number).Value(), 0)
}

// place finds or begins the life of a point that does not simply continue its stream's latest.
func (v *senderUpdate) place(p *batch.Point) {
	latest := v.incarnations.Get(p.Stream)
	if latest.continuedBy(p) {
		v.advance(p.Stream, latest, p)
		return
	}
	key := incarnationKey(p.Stream, p.Start)
	if other := v.incarnations.Get(key); other != nil {
		v.advance(key, other, p)
		return
	}

	switch known := startIsKnown(p); {
	case latest == nil || !latest.begun:
		v.beginStream(latest, p)
	case known && (latest.known || p.Start >= latest.time):
		v.beginIncarnation(latest, p)
	case p.Time <= latest.time && !apart(p.Time, latest.time) && (known || latest.known):
		p.Outcome = batch.Stale
	case latest.known:
		v.loseStart(latest, p)
	default:
		// Without a start time to tell lives apart, this is the same one, or its restart.
		if v.advance(p.Stream, latest, p); p.Outcome != batch.Stale {
			latest.start = p.Start
		}
	}
}

func (v *senderUpdate) beginStream(reserved *incarnation, p *batch.Point) {
	if reserved == nil {
		if reserved = v.add(p.Stream); reserved == nil {
			v.refuseIncarnation(p)
			return
		}
	}
	v.preserve(p.Stream, reserved)
	v.see(reserved)
	reserved.begin(p, v.run.Kind)
	v.judgeFirst(p, false)
}

// beginIncarnation begins another life of a stream: a restart, or a second sender with the same attributes.
func (v *senderUpdate) beginIncarnation(latest *incarnation, p *batch.Point) {
	restart := p.Start >= latest.time
	if v.addIncarnation(latest, p, p.Start > latest.start) {
		v.judgeFirst(p, restart)
	}
}

// loseStart follows a stream whose points no longer say when it started. Its
// known life stays on, for points of it that are still under way.
func (v *senderUpdate) loseStart(latest *incarnation, p *batch.Point) {
	fell := latest.compare(p, v.run.Kind) < 0
	if !v.addIncarnation(latest, p, true) {
		return
	}
	if fell {
		v.judgeFirst(p, true)
	} else {
		v.advance(incarnationKey(p.Stream, latest.start), latest, p)
	}
}

// addIncarnation begins a life at p beside the stream's latest, or in its place.
func (v *senderUpdate) addIncarnation(latest *incarnation, p *batch.Point, replace bool) bool {
	key := incarnationKey(p.Stream, p.Start)
	if replace {
		key = incarnationKey(p.Stream, latest.start)
	}
	v.preserve(p.Stream, latest)
	var l *incarnation
	switch {
	case replace && (!latest.known || v.incarnations.Get(key) != nil):
		// No later point could be told to belong to the old life.
		l = latest
	case replace:
		if l = v.add(key); l != nil {
			v.incarnations.Put(p.Stream, l)
			v.incarnations.Put(key, latest)
			latest.other = true
		}
	default:
		if l = v.add(key); l != nil {
			l.other = true
		}
	}
	if l == nil {
		v.refuseIncarnation(p)
		return false
	}
	v.see(l)
	l.begin(p, v.run.Kind)
	return true
}

func (v *senderUpdate) refuseIncarnation(p *batch.Point) {
	v.refuse(p)
	v.forgetIncarnation(p)
}

func (v *senderUpdate) forgetIncarnation(p *batch.Point) {
	v.forget(tombstone(p.Stream, p.Start, startIsKnown(p)), v.now)
}

// advance takes the next point of a life.
func (v *senderUpdate) advance(key attr.ID, l *incarnation, p *batch.Point) {
	v.preserve(key, l)
	v.see(l)
	previous, known := l.time, startIsKnown(p)
	if !l.accepts(p, l.compare(p, v.run.Kind), known, v.now) {
		p.Outcome = batch.Stale
		return
	}
	l.known = known
	v.watch.moved(previous, p.Time)

	var step histogram.Step
	if v.run.Kind == batch.Histogram {
		count := l.histogram.Count()
		if step = l.histogram.Advance(p.Histogram); step == histogram.Reshaped && p.Histogram.Count < count {
			step = histogram.Fell
		}
	} else {
		increase := p.Number.Minus(l.number)
		if l.number, step = p.Number, histogram.Fell; increase.Value() >= 0 {
			p.Number, step = increase, histogram.Rose
		}
	}

	switch {
	case step == histogram.Rose && len(p.Exemplars) > 0:
		// A cumulative point repeats the exemplars of earlier exports.
		p.Exemplars = slices.DeleteFunc(p.Exemplars, func(e batch.Exemplar) bool { return e.Time != 0 && e.Time <= previous })
	case step == histogram.Rose:
	case step == histogram.Fell && !known && v.settings.FirstPoint != AlwaysBaseline:
		// A restart: the point counts in full.
	default:
		p.Outcome = batch.Baseline
	}
}

// accepts reports whether p is newer than the life's last point, and takes its time if so.
func (l *incarnation) accepts(p *batch.Point, order int, known bool, now seconds) bool {
	switch {
	case apart(p.Time, l.time):
		l.time = p.Time
		return order >= 0
	case p.Time > l.time:
		l.time = p.Time
		return true
	default:
		// Within one life a greater total is a later one, whatever the clock says. With no start
		// time it could be from before a restart, unless the last point was dated in our future.
		return order > 0 && (known || p.Time == l.time || now.setRight(l.time, p.Time))
	}
}

// setRight reports whether a sender's clock was in our future and no longer is.
func (s seconds) setRight(before, after int64) bool {
	future := int64(s)*int64(time.Second) + skew
	return before > future && after <= future
}

func apart(a, b int64) bool { return uint64(max(a, b))-uint64(min(a, b)) > leap }
